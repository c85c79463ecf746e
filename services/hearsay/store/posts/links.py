"""How a post is found by its id alone: the ids of edits, and replies that wait for a parent."""

from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import Connection, text

from hearsay.store.database import as_json
from hearsay.store.posts.posts import Key

_ALONE = text("SELECT pg_advisory_xact_lock(hashtext('hearsay links'))")
_TOGETHER = text("SELECT pg_advisory_xact_lock_shared(hashtext('hearsay links'))")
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
# A later row wins, and so a source's own thread.
_HOMES = text("""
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
    """A deletion or a loose reply is not keyed by its thread, so two copies of the aggregator
    could each miss what the other is writing. A batch that has one runs alone."""
    connection.execute(_ALONE if alone else _TOGETHER)


def save_aliases(connection: Connection, aliases: Mapping[str, str]) -> dict[str, str]:
    """Give those that are new."""
    rows = connection.execute(_SAVE_ALIASES, {"aliases": as_json(aliases)}) if aliases else ()
    return {row.alias: row.post_id for row in rows}


def load_aliases(connection: Connection, ids: Iterable[str]) -> dict[str, str]:
    rows = connection.execute(_ALIASES, {"ids": wanted}) if (wanted := list(ids)) else ()
    return {row.alias: row.post_id for row in rows}


def apply_aliases(connection: Connection, aliases: Mapping[str, str]) -> list[Key]:
    """Point stored reposts and replies at the first version. Give the replies that changed."""
    rows = connection.execute(_APPLY_ALIASES, {"aliases": as_json(aliases)}) if aliases else ()
    return [(thread_id, post_id) for thread_id, post_id in rows]


def load_homes(connection: Connection, post_ids: Collection[str]) -> dict[str, str]:
    """The thread of each of these posts that is stored, or was, and of those threads' ids."""
    homes: dict[str, str] = {}
    asked: set[str] = set()
    while wanted := {*post_ids, *homes.values()} - asked:
        rows = connection.execute(_HOMES, {"ids": list(wanted)})
        homes |= {row.post_id: row.thread_id for row in rows}
        asked |= wanted
    return homes


def threads_holding(connection: Connection, post_ids: Collection[str]) -> list[str]:
    return list(connection.scalars(_HOLDING, {"ids": list(post_ids)})) if post_ids else []


def waiting_threads(connection: Connection, ids: Collection[str]) -> list[str]:
    """Those of the ids under which loose replies wait."""
    return list(connection.scalars(_WAITING, {"ids": list(ids)}))


def merge_thread(connection: Connection, waiting: str, thread_id: str) -> None:
    """Move loose replies to their thread. The caller has locked both."""
    connection.execute(_MERGE, {"waiting": waiting, "thread_id": thread_id})
