"""Gathers posts into threads, stores them, and emits windows on the schedule.

It keeps nothing between batches. Each one locks its threads and reads their windows back, so
copies, restarts and rebalances cannot disagree, and a batch costs the same in a viral thread.
"""

from collections.abc import Sequence

from hearsay.messages import PostMessage, Revision, WindowMessage
from hearsay.store.database import Connection, Database
from hearsay.store.due import hasten_all, mark_due, take_due
from hearsay.store.posts import insert_posts
from hearsay.store.threads import load_threads, open_threads, save_threads
from hearsay_shared.threads import Thread

SWEEP_SECONDS = 1.0
"""How often a runner sweeps."""
SWEEP_SIZE = 500

# A sweep sends a thread so many seconds after...
_AFTER_CHANGE = 1.0
_AFTER_SENDING = 30.0  # ...a window that never got its score.
_AFTER_BULK_CHANGE = 900.0  # ...a change by a full-speed replay that never reached its end.


class Aggregator:
    def __init__(self, database: Database) -> None:
        self._database = database

    def start(self) -> None:
        """Let the first sweep send whatever an earlier run left unscored."""
        self._database.run(hasten_all)

    def process(self, messages: Sequence[PostMessage]) -> list[WindowMessage]:
        """Store the posts, and then give the windows to score. A repeated post changes nothing."""
        return self._database.run(_apply, messages) if messages else []

    def sweep(self) -> list[WindowMessage]:
        """The windows of up to SWEEP_SIZE due threads whose time has come."""
        return self._database.run(_sweep)


def _apply(connection: Connection, messages: Sequence[PostMessage]) -> list[WindowMessage]:
    distinct: dict[tuple[str, str], PostMessage] = {}
    for message in messages:
        distinct.setdefault((message.thread_id, message.post.id), message)
    open_threads(connection, {each.thread_id: each.origin for each in reversed(messages)})
    new = insert_posts(connection, ((each.post, each.origin.name) for each in distinct.values()))
    threads = load_threads(connection, {thread_id for thread_id, _ in new})

    windows = []
    delays = {}
    for key, message in distinct.items():
        if key not in new:
            continue
        thread = threads[message.thread_id]
        revision = thread.revision
        if on_schedule := thread.add(message.post):
            windows.append(_window(message.thread_id, thread))
        if thread.revision > revision:
            live_delay = _AFTER_SENDING if on_schedule else _AFTER_CHANGE
            delays[message.thread_id] = _AFTER_BULK_CHANGE if message.bulk else live_delay
    save_threads(connection, threads)
    mark_due(connection, delays)
    return windows


def _sweep(connection: Connection) -> list[WindowMessage]:
    threads = load_threads(connection, take_due(connection, SWEEP_SIZE, _AFTER_SENDING))
    return [_window(thread_id, thread) for thread_id, thread in threads.items()]


def _window(thread_id: str, thread: Thread) -> WindowMessage:
    revision = Revision(thread_id, thread.revision, thread.post_count)
    return WindowMessage(revision=revision, posts=thread.window)
