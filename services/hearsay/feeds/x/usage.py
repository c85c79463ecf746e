"""The count of the posts and profiles that X bills for."""

import threading
from datetime import UTC, date, datetime

from hearsay.store.database import Database
from hearsay.store.feeds.x_state import Usage, spend
from hearsay_shared.formats.fields import JsonObject
from hearsay_shared.formats.x.v2 import tweets_in, users_in


def today() -> date:
    return datetime.now(UTC).date()


class UsageMeter:
    """The UTC day's usage, stored so that no restart resets it. X bills an object once a day."""

    def __init__(self, database: Database, cap: int) -> None:
        self.cap = cap
        self._database = database
        self._lock = threading.Lock()
        self._day: date | None = None
        self._posts: set[str] = set()
        self._users: set[str | None] = set()
        self._usage = Usage(0, 0)

    def left(self, share: float = 1) -> int:
        """Return how many more posts may be read today, within this share of the cap."""
        return max(int(self.cap * share) - self.count({}).posts, 0)

    def count(self, answer: JsonObject) -> Usage:
        """Add an answer's posts and profiles, the included ones too, and return today's totals."""
        posts = {str(tweet["id"]) for tweet in tweets_in(answer) if "id" in tweet}
        with self._lock:
            if is_new_day := (day := today()) != self._day:
                self._day, self._posts, self._users = day, set(), set()
            posts, users = posts - self._posts, users_in(answer).keys() - self._users
            if posts or users or is_new_day:
                self._usage = self._database.run(spend, day, len(posts), len(users))
                self._posts |= posts
                self._users |= users
            return self._usage
