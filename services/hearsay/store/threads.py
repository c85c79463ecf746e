"""Rows of `threads`, which hold each thread's window and counters.

Whatever changes a thread, its scores or its place among the due threads first locks its row, and
locks rows in the order of their ids.
"""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, text

from hearsay.messages import Origin
from hearsay.store.database import as_json
from hearsay.store.posts import COLUMNS, post_of
from hearsay_shared.threads import Thread

# A conflicting row is locked even where the condition leaves it unchanged.
_OPEN = text("""
    INSERT INTO threads (thread_id, origin, event, may_notify)
    SELECT thread_id, origin, event, may_notify
    FROM json_populate_recordset(NULL::threads, :rows) ORDER BY thread_id
    ON CONFLICT (thread_id) DO UPDATE SET event = excluded.event
    WHERE threads.event IS NULL AND excluded.event IS NOT NULL
""")
_LOCK = text("""
    SELECT thread_id, revision FROM threads WHERE thread_id = ANY(:ids)
    ORDER BY thread_id FOR NO KEY UPDATE
""")
_COUNTERS = text("SELECT thread_id, post_count, revision FROM threads WHERE thread_id = ANY(:ids)")
# LIMIT keeps the planner to one index lookup for each post, even before the table is analyzed.
_WINDOWS = text(f"""
    SELECT post.* FROM threads t, unnest(window_post_ids) AS wanted, LATERAL (
        SELECT {COLUMNS} FROM posts WHERE thread_id = t.thread_id AND post_id = wanted LIMIT 1
    ) post
    WHERE t.thread_id = ANY(:ids)
""")
_SAVE = text("""
    UPDATE threads
    SET post_count = new.post_count, revision = new.revision, window_post_ids = new.window_post_ids
    FROM json_populate_recordset(NULL::threads, :rows) new WHERE threads.thread_id = new.thread_id
""")


def open_threads(connection: Connection, origins: Mapping[str, Origin]) -> None:
    """Create the threads that don't exist yet, and lock them all."""
    rows = [
        {"thread_id": key, "origin": by.name, "event": by.event, "may_notify": by.may_notify}
        for key, by in origins.items()
    ]
    connection.execute(_OPEN, {"rows": as_json(rows)})


def lock_threads(connection: Connection, thread_ids: Collection[str]) -> dict[str, int]:
    """Lock those of the threads that exist, and give their revisions."""
    return {row[0]: row[1] for row in connection.execute(_LOCK, {"ids": list(thread_ids)})}


def load_threads(connection: Connection, thread_ids: Collection[str]) -> dict[str, Thread]:
    """Load threads that the caller has locked."""
    ids = {"ids": list(thread_ids)}
    threads = {
        row.thread_id: Thread(post_count=row.post_count, revision=row.revision)
        for row in connection.execute(_COUNTERS, ids)
    }
    for post in map(post_of, connection.execute(_WINDOWS, ids)):
        threads[post.thread_id].place(post)
    return threads


def save_threads(connection: Connection, threads: Mapping[str, Thread]) -> None:
    rows = [
        {
            "thread_id": thread_id,
            "post_count": thread.post_count,
            "revision": thread.revision,
            "window_post_ids": [post.id for post in (thread.source, *thread.replies) if post],
        }
        for thread_id, thread in threads.items()
    ]
    connection.execute(_SAVE, {"rows": as_json(rows)})
