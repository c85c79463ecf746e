"""Counts the posts and the profiles that X bills for, and the posts against the daily cap."""

import threading
from datetime import UTC, date, datetime

from hearsay.store.database import Database
from hearsay.store.feeds.x_state import Usage, spend
from hearsay_shared.formats.fields import JsonObject
from hearsay_shared.formats.x.v2 import tweets_in, users_in


def today() -> date:
    return datetime.now(UTC).date()


class UsageMeter:
    """X bills each object once in a UTC day. The counts are stored, so no restart resets them."""

    def __init__(self, database: Database, cap: int) -> None:
        self.cap = cap
        self._database = database
        self._lock = threading.Lock()
        self._day: date | None = None
        self._posts: set[str] = set()
        self._users: set[str | None] = set()
        self._usage = Usage(0, 0)

    @property
    def spent(self) -> int:
        return self.count({}).posts

    def count(self, answer: JsonObject) -> Usage:
        """Add an answer's posts and profiles, the included ones too, and give the day's totals."""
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
