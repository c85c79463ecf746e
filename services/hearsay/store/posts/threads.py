"""The table `threads`, which holds each thread's origin, window and counters.

Whatever changes a thread, its scores or its place among the due threads first locks its row, and
locks rows in the order of their ids.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import asdict
from sqlalchemy import Connection, text

from hearsay.records import Origin
from hearsay.store.database import as_json
from hearsay.store.posts.posts import WINDOW_COLUMNS, post_of, utc
from hearsay_shared.threads import EARLIEST_REPLIES, LATEST_REPLIES, Thread

# A conflicting row is locked even where the condition leaves it unchanged. A thread becomes live,
# or may notify, as soon as one of its posts says so.
_OPEN = text("""
    INSERT INTO threads AS t (thread_id, origin, event, live, may_notify)
    SELECT thread_id, origin, event, live, may_notify
    FROM json_populate_recordset(NULL::threads, :rows) ORDER BY thread_id
    ON CONFLICT (thread_id) DO UPDATE
    SET origin = CASE WHEN excluded.live > t.live THEN excluded.origin ELSE t.origin END,
        event = coalesce(t.event, excluded.event),
        live = t.live OR excluded.live,
        may_notify = t.may_notify OR excluded.may_notify
    WHERE (t.event IS NULL AND excluded.event IS NOT NULL)
       OR excluded.live > t.live OR excluded.may_notify > t.may_notify
    RETURNING thread_id
""")
_LOCK = text("""
    SELECT thread_id, revision, erased_through FROM threads WHERE thread_id = ANY(:ids)
    ORDER BY thread_id FOR NO KEY UPDATE
""")
_COUNTERS = text("SELECT thread_id, post_count, revision FROM threads WHERE thread_id = ANY(:ids)")
# LIMIT keeps the planner to one index lookup for each post, even before the table is analyzed.
_WINDOWS = text(f"""
    SELECT post.* FROM threads t, unnest(window_post_ids) AS wanted, LATERAL (
        SELECT {WINDOW_COLUMNS} FROM posts
        WHERE thread_id = t.thread_id AND post_id = wanted LIMIT 1
    ) post
    WHERE t.thread_id = ANY(:ids)
""")
_WINDOW_IDS = text("SELECT thread_id, window_post_ids FROM threads WHERE thread_id = ANY(:ids)")
_SIZES = text("""
    SELECT thread_id, (SELECT count(*) FROM posts p WHERE p.thread_id = t.thread_id)
    FROM threads t WHERE thread_id = ANY(:ids)
""")
# The "C" collation orders ids as Python does.
_EARLIEST_AND_LATEST = text(f"""
    SELECT {WINDOW_COLUMNS} FROM posts JOIN (
        SELECT thread_id, post_id, row_number() OVER same AS place,
               count(*) OVER (PARTITION BY thread_id) AS size
        FROM posts WHERE thread_id = ANY(:ids)
        WINDOW same AS (
            PARTITION BY thread_id ORDER BY post_id <> thread_id, posted_at, post_id COLLATE "C"
        )
    ) ranked USING (thread_id, post_id)
    WHERE place <= {1 + EARLIEST_REPLIES} OR size - place < {LATEST_REPLIES}
""")
_SAVE = text("""
    UPDATE threads
    SET post_count = new.post_count, revision = new.revision, posted_at = new.posted_at,
        window_post_ids = new.window_post_ids, changed_at = now()
    FROM json_populate_recordset(NULL::threads, :rows) new WHERE threads.thread_id = new.thread_id
""")


class Revisions(NamedTuple):
    """A thread's latest revision, and the last one that held a post which has since left."""

    current: int
    erased_through: int


def open_threads(connection: Connection, origins: Mapping[str, Origin]) -> list[str]:
    """Create the threads that don't exist yet, and lock them all. Return the ids that changed."""
    rows = [asdict(by) | {"thread_id": key, "origin": by.name} for key, by in origins.items()]
    return list(connection.scalars(_OPEN, {"rows": as_json(rows)}))


def lock_threads(connection: Connection, thread_ids: Collection[str]) -> dict[str, Revisions]:
    """Lock the given threads that exist, and return their revisions."""
    rows = connection.execute(_LOCK, {"ids": list(thread_ids)})
    return {thread_id: Revisions(*numbers) for thread_id, *numbers in rows}


def reread_threads(connection: Connection, thread_ids: Collection[str]) -> dict[str, Thread]:
    """Work out windows and sizes from all of the threads' stored posts."""
    ids = {"ids": list(thread_ids)}
    threads = {row[0]: Thread(post_count=row[1]) for row in connection.execute(_SIZES, ids)}
    return _fill(threads, connection.execute(_EARLIEST_AND_LATEST, ids))


def load_window_ids(connection: Connection, thread_ids: Collection[str]) -> dict[str, list[str]]:
    return {row[0]: row[1] for row in connection.execute(_WINDOW_IDS, {"ids": list(thread_ids)})}


def load_threads(connection: Connection, thread_ids: Collection[str]) -> dict[str, Thread]:
    """Load threads that the caller has locked."""
    ids = {"ids": list(thread_ids)}
    threads = {
        row.thread_id: Thread(post_count=row.post_count, revision=row.revision)
        for row in connection.execute(_COUNTERS, ids)
    }
    return _fill(threads, connection.execute(_WINDOWS, ids))


def _fill(threads: dict[str, Thread], post_rows: Iterable[Sequence[Any]]) -> dict[str, Thread]:
    for post in map(post_of, post_rows):
        threads[post.thread_id].place(post)
    return threads


def save_threads(connection: Connection, threads: Mapping[str, Thread]) -> None:
    rows = [
        {
            "thread_id": thread_id,
            "post_count": thread.post_count,
            "revision": thread.revision,
            "posted_at": thread.source and utc(thread.source.posted_at),
            "window_post_ids": thread.window_ids,
        }
        for thread_id, thread in threads.items()
    ]
    connection.execute(_SAVE, {"rows": as_json(rows)})
