"""The links by which an id finds its post: `post_aliases` for edits, and loose replies.

A loose reply names only its parent, and waits under the parent's id until its thread is known.
"""

from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import Connection, text

from hearsay.store.database import as_json
from hearsay.store.posts.posts import PostKey, keys_in

_LOCK_EXCLUSIVE = text("SELECT pg_advisory_xact_lock(hashtext('hearsay links'))")
_LOCK_SHARED = text("SELECT pg_advisory_xact_lock_shared(hashtext('hearsay links'))")
_SAVE_ALIASES = text("""
    INSERT INTO post_aliases SELECT key, value FROM json_each_text(:aliases)
    ON CONFLICT DO NOTHING RETURNING alias, post_id
""")
_ALIASES = text("SELECT alias, post_id FROM post_aliases WHERE alias = ANY(:ids)")
_APPLY_ALIASES = text("""
    WITH new AS (SELECT * FROM json_each_text(:aliases)),
    moved AS (UPDATE reposts SET original_id = value FROM new WHERE original_id = key)
    UPDATE posts child SET parent_id = value FROM new JOIN posts edited ON edited.post_id = value
    WHERE child.thread_id = edited.thread_id AND child.parent_id = key
    RETURNING child.thread_id, child.post_id
""")
# A later row wins, so a source's own thread comes last.
_THREAD_IDS = text("""
    SELECT post_id, thread_id, post_id = thread_id FROM posts WHERE post_id = ANY(:ids)
    UNION ALL
    SELECT post_id, thread_id, false FROM tombstones
    WHERE post_id = ANY(:ids) AND thread_id IS NOT NULL
    ORDER BY 3, 2
""")
_HOLDING = text("""
    SELECT thread_id FROM posts WHERE post_id = ANY(:ids)
    UNION SELECT thread_id FROM hidden_posts WHERE post_id = ANY(:ids)
""")
_WAITING = text("""
    SELECT thread_id FROM threads t WHERE thread_id = ANY(:ids) AND revision = 0
    AND EXISTS (SELECT FROM posts p WHERE p.thread_id = t.thread_id AND loose)
    UNION
    SELECT thread_id FROM tombstones WHERE thread_id = ANY(:ids) AND post_id <> thread_id
""")
_MERGE = text("""
    DELETE FROM posts p WHERE thread_id = :waiting AND loose
    AND EXISTS (SELECT FROM posts WHERE thread_id = :thread_id AND post_id = p.post_id);
    UPDATE posts p
    SET thread_id = :thread_id,
        parent_id = coalesce((SELECT post_id FROM post_aliases WHERE alias = parent_id), parent_id)
    WHERE thread_id = :waiting AND loose AND post_id <> :thread_id;
    UPDATE tombstones SET thread_id = :thread_id WHERE thread_id = :waiting;
    DELETE FROM threads WHERE thread_id = :waiting AND erased_through = 0 AND revision = 0
    AND NOT EXISTS (SELECT FROM posts WHERE thread_id = :waiting)
""")


def lock_links(connection: Connection, alone: bool) -> None:
    """Lock the links until the transaction ends. A deletion or a loose reply needs them `alone`.

    Neither is keyed by its thread, so two aggregators could each miss what the other writes.
    """
    connection.execute(_LOCK_EXCLUSIVE if alone else _LOCK_SHARED)


def save_aliases(connection: Connection, aliases: Mapping[str, str]) -> dict[str, str]:
    """Store the ids of edits with the id of each first version, and return the new pairs."""
    rows = connection.execute(_SAVE_ALIASES, {"aliases": as_json(aliases)}) if aliases else ()
    return {row.alias: row.post_id for row in rows}


def load_aliases(connection: Connection, ids: Iterable[str]) -> dict[str, str]:
    rows = connection.execute(_ALIASES, {"ids": wanted}) if (wanted := list(ids)) else ()
    return {row.alias: row.post_id for row in rows}


def apply_aliases(connection: Connection, aliases: Mapping[str, str]) -> list[PostKey]:
    """Point stored reposts and replies at the first version. Return the replies that changed."""
    rows = connection.execute(_APPLY_ALIASES, {"aliases": as_json(aliases)}) if aliases else ()
    return keys_in(rows)


def load_thread_ids(connection: Connection, post_ids: Collection[str]) -> dict[str, str]:
    """Map each stored or deleted post to its thread's id, and look those ids up in turn."""
    thread_ids: dict[str, str] = {}
    asked: set[str] = set()
    while wanted := {*post_ids, *thread_ids.values()} - asked:
        rows = connection.execute(_THREAD_IDS, {"ids": list(wanted)})
        thread_ids |= {row.post_id: row.thread_id for row in rows}
        asked |= wanted
    return thread_ids


def threads_holding(connection: Connection, post_ids: Collection[str]) -> list[str]:
    return list(connection.scalars(_HOLDING, {"ids": list(post_ids)})) if post_ids else []


def waiting_threads(connection: Connection, ids: Collection[str]) -> list[str]:
    """Return the given ids under which loose replies wait."""
    return list(connection.scalars(_WAITING, {"ids": list(ids)}))


def merge_thread(connection: Connection, waiting: str, thread_id: str) -> None:
    """Move loose replies from `waiting` to their thread. The caller has locked both threads."""
    connection.execute(_MERGE, {"waiting": waiting, "thread_id": thread_id})
