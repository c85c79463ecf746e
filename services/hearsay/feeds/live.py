"""The loop that sends a live feed's posts to a runner, and stores the feed's cursor."""

import threading
import time
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime

from hearsay.feeds.feed import Entry, Feed, FeedBuffer
from hearsay.records import ChangeRecord, Origin, record_of
from hearsay.runners.runner import Runner
from hearsay.runtime import metrics
from hearsay.runtime.background import Background
from hearsay.store.database import Connection, Database
from hearsay.store.dead_letters import save_dead_letters
from hearsay.store.feeds import feed_state
from hearsay_shared.errors import DeadLetter, HearsayError
from hearsay_shared.formats.fields import Parsed

QUIET_HOURS = 6
_SAVE_SECONDS = 0.5


def watch(
    feed: Feed, database: Database, runner: Runner, since: datetime | None, stop: threading.Event
) -> None:
    """Run the feed until `stop` is set, from `since` or else from where its last run ended."""
    runner.flush()  # A feed asks the database which posts are stored.
    since = since or database.run(feed_state.load_cursor, feed.name, feed.keywords)
    try:
        with closing(feed), Background() as background:
            buffer = FeedBuffer(background.stopped)
            feed.start(buffer, background, since)
            sender = _Sender(feed, database, runner)
            while not stop.is_set():
                background.check()
                metrics.tick()
                sender.send(buffer.take())
            background.stopped.set()
            while entries := buffer.take():
                sender.send(entries)
            sender.save_cursor()
    except HearsayError as error:
        trouble = f"Hearsay has stopped watching {feed.name}: {error}"
        database.run(feed_state.report_trouble, feed.name, trouble)
        raise


def to_records(parsed: Sequence[Parsed], origin: Origin, database: Database) -> list[ChangeRecord]:
    """Store the dead letters, and return the rest as records for a runner."""
    if letters := [each for each in parsed if isinstance(each, DeadLetter)]:
        database.run(save_dead_letters, letters, origin.name)
    return [record_of(each, origin) for each in parsed if not isinstance(each, DeadLetter)]


class _Sender:
    """The sender of a feed's entries. The cursor moves only past what the runner has taken."""

    def __init__(self, feed: Feed, database: Database, runner: Runner) -> None:
        self._feed, self._database, self._runner = feed, database, runner
        self._origin = Origin(feed.name, live=True, may_notify=True)
        self._unsaved_cursor: datetime | None = None
        self._saved_at = 0.0
        self._quiet_since: float | None = time.monotonic()

    def send(self, entries: Sequence[Entry]) -> None:
        parsed = [each for entry in entries for each in entry.parsed]
        self._runner.send(to_records(parsed, self._origin, self._database))
        for entry in entries:
            self._unsaved_cursor = entry.cursor or self._unsaved_cursor
            if entry.trouble:
                self.save_cursor()
                self._database.run(feed_state.report_trouble, self._feed.name, entry.trouble)
            if entry.sent:
                entry.sent.set()
        if time.monotonic() >= self._saved_at + _SAVE_SECONDS:
            self.save_cursor()
        if parsed:
            self._quiet_since = time.monotonic()
        elif self._quiet_since and time.monotonic() > self._quiet_since + QUIET_HOURS * 3_600:
            self._quiet_since = None  # Each quiet spell is reported once.
            status = f"No post from {self._feed.name} has arrived in {QUIET_HOURS} hours."
            self._database.run(feed_state.send_status, status)

    def save_cursor(self) -> None:
        if self._unsaved_cursor:
            self._database.run(self._save, self._unsaved_cursor)
            self._unsaved_cursor, self._saved_at = None, time.monotonic()

    def _save(self, connection: Connection, cursor: datetime) -> None:
        feed_state.save_cursor(connection, self._feed.name, self._feed.keywords, cursor)
        feed_state.mark_heard(connection, self._feed.name)
