"""The aggregator gathers posts into threads, stores them, and emits windows on the schedule.

It keeps nothing between batches. Each one locks its threads and reads their windows back, so
workers, restarts and rebalances cannot disagree, and a batch costs the same in a viral thread.
"""

import time
from collections.abc import Sequence

from hearsay.records import ChangeRecord, PostRecord, Revision, WindowRecord, size_of
from hearsay.runtime import metrics
from hearsay.stages.dead_letters import Splitter
from hearsay.stages.names import Stage
from hearsay.stages.post_writer import PostWriter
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
from hearsay.store.scores.due import make_all_due_now, mark_due, take_due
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
    """The stage from posts, reposts and deletions to windows. It alone writes posts."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._splitter = Splitter[ChangeRecord, WindowRecord](
            database, lambda batch: database.once(_apply, batch)
        )

    def start(self) -> None:
        """Let the first sweep send whatever an earlier run left unscored."""
        self._database.run(make_all_due_now)

    def process(self, records: Sequence[ChangeRecord]) -> list[WindowRecord]:
        """Store the changes, and return the windows to score. A repeat changes nothing."""
        if not records:
            return []
        with metrics.working(Stage.AGGREGATOR, len(records)):
            return [w for batch in bounded(records, size_of) for w in self._splitter.run(batch)]

    def apply(self, records: Sequence[ChangeRecord]) -> list[WindowRecord]:
        """Store all of the changes or none. A failure is raised, and makes no dead letter."""
        return self._database.run(_apply, records)

    def sweep(self) -> list[WindowRecord]:
        """Return the windows of up to SWEEP_SIZE due threads whose time has come."""
        return self._database.run(_sweep)


def _apply(connection: Connection, records: Sequence[ChangeRecord]) -> list[WindowRecord]:
    writer = PostWriter(connection, records)
    new = writer.store()
    grown = [each for each in new if each.thread_id not in writer.rewritten]
    return _grow(connection, grown) + _rebuild(connection, writer)


def _grow(connection: Connection, new: Sequence[PostRecord]) -> list[WindowRecord]:
    """Add posts to their threads one by one, as the schedule counts them."""
    threads = load_threads(connection, {record.thread_id for record in new})
    windows = []
    delays = {}
    for record in new:
        thread = threads[record.thread_id]
        revision = thread.revision
        if on_schedule := thread.add(record.post) or (record.last and thread.source):
            windows.append(_window(record.thread_id, thread))
        if thread.revision > revision:
            live_delay = _AFTER_SENDING if on_schedule else _AFTER_CHANGE
            delays[record.thread_id] = _AFTER_BULK_CHANGE if record.bulk else live_delay
    save_threads(connection, threads)
    mark_due(connection, delays)
    return windows


def _rebuild(connection: Connection, writer: PostWriter) -> list[WindowRecord]:
    """Read back the threads in which a post was changed, erased or taken over."""
    if not writer.rewritten:
        return []
    revisions = lock_threads(connection, writer.rewritten)
    before = load_window_ids(connection, writer.rewritten)
    threads = reread_threads(connection, writer.rewritten)
    windows = []
    for thread_id, thread in threads.items():
        if thread.source:
            ids = thread.window_ids
            changed = ids != before[thread_id] or not writer.rewritten[thread_id].isdisjoint(ids)
            # If a source was hidden at revision 5, scores up to 5 are refused. So it returns at 6.
            thread.revision = max(revisions[thread_id]) + changed
            if changed:
                windows.append(_window(thread_id, thread))
    for thread_id, post_ids in writer.withdrawn.items():
        if thread_id in threads:
            revision = threads[thread_id].revision
            through = revision - 1 if revision else revisions[thread_id].current
            withdraw_posts(connection, thread_id, post_ids, through)
    for thread_id, post_ids in writer.erased.items():
        erase_from_scores(connection, thread_id, post_ids)
    save_threads(connection, threads)
    restore_alerts(connection, writer.returned)
    mark_due(connection, {window.thread_id: _AFTER_SENDING for window in windows})
    return windows


def _sweep(connection: Connection) -> list[WindowRecord]:
    threads = load_threads(connection, take_due(connection, SWEEP_SIZE, _AFTER_SENDING))
    return [_window(thread_id, thread) for thread_id, thread in threads.items()]


def _window(thread_id: str, thread: Thread) -> WindowRecord:
    revision = Revision(thread_id, thread.revision, thread.post_count, time.time())
    return WindowRecord(revision=revision, posts=thread.window)
