"""The loop of a live source: take what its threads have found, hand it on, and keep its place."""

import queue
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import datetime
from typing import NamedTuple, Protocol

from hearsay.feeds.conversion import to_records
from hearsay.records import Origin
from hearsay.runners.runner import Runner
from hearsay.runtime import metrics
from hearsay.runtime.background import Background
from hearsay.store.database import Connection, Database
from hearsay.store.feeds import feed_state
from hearsay_shared.errors import DeadLetter, HearsayError
from hearsay_shared.formats.fields import Parsed
from hearsay_shared.posts import Post
from hearsay_shared.resources.batches import MAX_BATCH_SIZE

BATCH_SIZE = 200
QUIET_HOURS = 6
_WAITING_PARCELS = 500
_POLL_SECONDS = 0.1
_SAVE_SECONDS = 0.5


class _Parcel(NamedTuple):
    found: Sequence[Parsed]
    complete_to: datetime | None = None
    handed_on: threading.Event | None = None
    trouble: str | None = None

    @property
    def size(self) -> int:
        letters = sum(len(each.payload) for each in self.found if isinstance(each, DeadLetter))
        return letters + sum(each.size for each in self.found if isinstance(each, Post))


class FeedBuffer:
    """Where a feed's threads put things. When it is full they wait, and so does their socket."""

    def __init__(self, stopped: threading.Event) -> None:
        self.stopped = stopped
        self._parcels: queue.Queue[_Parcel] = queue.Queue(_WAITING_PARCELS)
        self._size, self._size_lock = 0, threading.Lock()

    def put(self, found: Sequence[Parsed], complete_to: datetime) -> None:
        """From the stream. It is a sign of life, and moves the cursor once it is handed on."""
        self._put(_Parcel(found, complete_to))

    def deliver(self, found: Sequence[Parsed]) -> bool:
        """From beside the stream. Wait until it is handed on, or say False if the run has ended."""
        self._put(_Parcel(found, None, handed_on := threading.Event()))
        while not (handed_on.wait(_POLL_SECONDS) or self.stopped.is_set()):
            pass
        return handed_on.is_set()

    def report(self, trouble: str) -> None:
        """Tell people. It waits its turn, or an earlier sign of life would say that it is over."""
        self._put(_Parcel([], trouble=trouble))

    def take(self) -> list[_Parcel]:
        parcels, size = [], 0
        with suppress(queue.Empty):
            while size < BATCH_SIZE:
                parcels.append(self._parcels.get(block=not size, timeout=_POLL_SECONDS))
                size += len(parcels[-1].found) or 1
        self._weigh(-sum(each.size for each in parcels))
        return parcels

    def _weigh(self, size: int) -> None:
        with self._size_lock:
            self._size += size

    def _put(self, parcel: _Parcel) -> None:
        while self._size > MAX_BATCH_SIZE and not self.stopped.wait(_POLL_SECONDS / 10):
            pass
        self._weigh(parcel.size)
        while not self.stopped.is_set():
            with suppress(queue.Full):
                return self._parcels.put(parcel, timeout=_POLL_SECONDS)
        return None


class Feed(Protocol):
    name: str
    keywords: str
    """What it watches for. Other keywords have another cursor."""

    def start(self, buffer: FeedBuffer, background: Background, since: datetime | None) -> None:
        """Start the threads. A HearsayError from here or from them ends the run."""

    def close(self) -> None: ...


def watch(
    feed: Feed, database: Database, runner: Runner, since: datetime | None, stop: threading.Event
) -> None:
    """Run until `stop` is set, from `since` or else from where the last run ended."""
    runner.flush()  # A feed asks the database which threads are held.
    since = since or database.run(feed_state.load_cursor, feed.name, feed.keywords)
    try:
        with closing(feed), Background() as background:
            buffer = FeedBuffer(background.stopped)
            feed.start(buffer, background, since)
            pump = _Pump(feed, database, runner)
            while not stop.is_set():
                background.check()
                metrics.tick()
                pump.hand_on(buffer.take())
            background.stopped.set()
            while parcels := buffer.take():
                pump.hand_on(parcels)
            pump.save()
    except HearsayError as error:
        trouble = f"Hearsay has stopped watching {feed.name}: {error}"
        database.run(feed_state.report_trouble, feed.name, trouble)
        raise


class _Pump:
    def __init__(self, feed: Feed, database: Database, runner: Runner) -> None:
        self._feed, self._database, self._runner = feed, database, runner
        self._origin = Origin(feed.name, live=True, may_notify=True)
        self._unsaved: datetime | None = None
        self._saved_at = 0.0
        self._found_at: float | None = time.monotonic()

    def hand_on(self, parcels: Sequence[_Parcel]) -> None:
        found = [each for parcel in parcels for each in parcel.found]
        self._runner.send(to_records(found, self._origin, self._database))
        for parcel in parcels:
            self._unsaved = parcel.complete_to or self._unsaved
            if parcel.trouble:
                self.save()
                self._database.run(feed_state.report_trouble, self._feed.name, parcel.trouble)
            if parcel.handed_on:
                parcel.handed_on.set()
        if time.monotonic() >= self._saved_at + _SAVE_SECONDS:
            self.save()
        self._mind_the_quiet(bool(found))

    def save(self) -> None:
        if self._unsaved:
            self._database.run(self._save, self._unsaved)
            self._unsaved, self._saved_at = None, time.monotonic()

    def _save(self, connection: Connection, cursor: datetime) -> None:
        feed_state.save_cursor(connection, self._feed.name, self._feed.keywords, cursor)
        feed_state.mark_heard(connection, self._feed.name)

    def _mind_the_quiet(self, found_some: bool) -> None:
        if found_some:
            self._found_at = time.monotonic()
        elif self._found_at and time.monotonic() > self._found_at + QUIET_HOURS * 3_600:
            self._found_at = None
            detail = f"No post from {self._feed.name} has arrived in {QUIET_HOURS} hours."
            self._database.run(feed_state.tell, detail)
