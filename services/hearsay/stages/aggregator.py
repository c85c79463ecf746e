"""Gathers posts into threads, stores them, and emits windows on the schedule.

It keeps nothing between batches. Each one locks its threads and reads their windows back, so
copies, restarts and rebalances cannot disagree, and a batch costs the same in a viral thread.
"""

import time
from collections.abc import Sequence

from hearsay.records import ChangeRecord, PostRecord, Revision, WindowRecord, size_of
from hearsay.runtime import metrics
from hearsay.stages.names import Stage
from hearsay.stages.post_writer import PostWriter
from hearsay.stages.splitter import Splitter
from hearsay.store.database import Connection, Database
from hearsay.store.erasure.deletions import erase_from_scores, withdraw_posts
from hearsay.store.posts.threads import (
    load_threads,
    load_window_ids,
    lock_threads,
    reread_threads,
    save_threads,
)
from hearsay.store.scores.alerts import restore_alerts
from hearsay.store.scores.due import hasten_all, mark_due, take_due
from hearsay_shared.resources.batches import bounded
from hearsay_shared.threads import Thread

SWEEP_SECONDS = 0.25
"""How often a runner sweeps."""
SWEEP_SIZE = 500

# A sweep sends a thread so many seconds after...
_AFTER_CHANGE = 0.75
_AFTER_SENDING = 30.0  # ...a window that never got its score.
_AFTER_BULK_CHANGE = 900.0  # ...a change by a full-speed replay that never reached its end.


class Aggregator:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._splitter = Splitter[ChangeRecord, WindowRecord](
            database, lambda batch: database.once(_apply, batch)
        )

    def start(self) -> None:
        """Let the first sweep send whatever an earlier run left unscored."""
        self._database.run(hasten_all)

    @metrics.working(Stage.AGGREGATOR)
    def process(self, messages: Sequence[ChangeRecord]) -> list[WindowRecord]:
        """Store the changes, and then give the windows to score. A repeat changes nothing."""
        if not messages:
            return []
        batches = bounded(messages, size_of)
        windows = [window for batch in batches for window in self._splitter.run(batch)]
        metrics.add(Stage.AGGREGATOR, metrics.Sample(len(messages)))
        return windows

    def apply(self, messages: Sequence[ChangeRecord]) -> list[WindowRecord]:
        """Like `process`, but all or nothing: a failure is raised, and makes no dead letter."""
        return self._database.run(_apply, messages)

    def sweep(self) -> list[WindowRecord]:
        """The windows of up to SWEEP_SIZE due threads whose time has come."""
        return self._database.run(_sweep)


def _apply(connection: Connection, messages: Sequence[ChangeRecord]) -> list[WindowRecord]:
    intake = PostWriter(connection, messages)
    new = intake.store()
    grown = [each for each in new if each.thread_id not in intake.disturbed]
    return _grow(connection, grown) + _rebuild(connection, intake)


def _grow(connection: Connection, new: Sequence[PostRecord]) -> list[WindowRecord]:
    """Add posts to their threads one by one, as the schedule counts them."""
    threads = load_threads(connection, {message.thread_id for message in new})
    windows = []
    delays = {}
    for message in new:
        thread = threads[message.thread_id]
        revision = thread.revision
        if on_schedule := thread.add(message.post) or (message.last and thread.source):
            windows.append(_window(message.thread_id, thread))
        if thread.revision > revision:
            live_delay = _AFTER_SENDING if on_schedule else _AFTER_CHANGE
            delays[message.thread_id] = _AFTER_BULK_CHANGE if message.bulk else live_delay
    save_threads(connection, threads)
    mark_due(connection, delays)
    return windows


def _rebuild(connection: Connection, intake: PostWriter) -> list[WindowRecord]:
    """Read back the threads in which a post was changed, erased or taken over."""
    if not intake.disturbed:
        return []
    revisions = lock_threads(connection, intake.disturbed)
    before = load_window_ids(connection, intake.disturbed)
    threads = reread_threads(connection, intake.disturbed)
    windows = []
    for thread_id, thread in threads.items():
        if thread.source:
            ids = thread.window_ids
            changed = ids != before[thread_id] or not intake.disturbed[thread_id].isdisjoint(ids)
            # A source that was hidden goes on above the revisions that were refused then.
            thread.revision = max(revisions[thread_id]) + changed
            if changed:
                windows.append(_window(thread_id, thread))
    for thread_id, post_ids in intake.withdrawn.items():
        if thread_id in threads:
            revision = threads[thread_id].revision
            through = revision - 1 if revision else revisions[thread_id].current
            withdraw_posts(connection, thread_id, post_ids, through)
    for thread_id, post_ids in intake.erased.items():
        erase_from_scores(connection, thread_id, post_ids)
    save_threads(connection, threads)
    restore_alerts(connection, intake.returned)
    mark_due(connection, {window.thread_id: _AFTER_SENDING for window in windows})
    return windows


def _sweep(connection: Connection) -> list[WindowRecord]:
    threads = load_threads(connection, take_due(connection, SWEEP_SIZE, _AFTER_SENDING))
    return [_window(thread_id, thread) for thread_id, thread in threads.items()]


def _window(thread_id: str, thread: Thread) -> WindowRecord:
    revision = Revision(thread_id, thread.revision, thread.post_count, time.time())
    return WindowRecord(revision=revision, posts=thread.window)
