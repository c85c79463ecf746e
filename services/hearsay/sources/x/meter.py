"""Counts the posts that X bills for, against the daily cap."""

import threading
from datetime import UTC, date, datetime

from hearsay.store.database import Database
from hearsay.store.x_state import spend
from hearsay_shared.formats.fields import Record
from hearsay_shared.formats.x_v2 import tweets_in


def today() -> date:
    return datetime.now(UTC).date()


class Meter:
    """X bills a post once in a UTC day. The count is stored, so that no restart resets it."""

    def __init__(self, database: Database, cap: int) -> None:
        self.cap = cap
        self._database = database
        self._lock = threading.Lock()
        self._day: date | None = None
        self._seen: set[str] = set()
        self._spent = 0

    @property
    def spent(self) -> int:
        return self.count({})

    def count(self, answer: Record) -> int:
        """Add an answer's posts, the included ones too, and give the day's total."""
        ids = {str(tweet["id"]) for tweet in tweets_in(answer) if "id" in tweet}
        with self._lock:
            if is_new_day := (day := today()) != self._day:
                self._day, self._seen = day, set()
            if (ids := ids - self._seen) or is_new_day:
                self._spent = self._database.run(spend, day, len(ids))
                self._seen |= ids
            return self._spent
