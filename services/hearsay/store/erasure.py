"""Removing a post from every table that holds anything of its text or its author's profile."""

import hashlib
from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import Connection, text

from hearsay.store.database import as_json
from hearsay.store.posts import Key
from hearsay_shared.changes import Deletion

# A shorter id can turn up in any record by chance.
_SHORTEST_TELLING_ID = 10

_SAVE_TOMBSTONES = text("""
    INSERT INTO tombstones
    SELECT key, coalesce(value, (SELECT min(thread_id) FROM posts WHERE post_id = key))
    FROM json_each_text(:threads) ORDER BY key
    ON CONFLICT (post_id) DO UPDATE SET thread_id = excluded.thread_id
    WHERE tombstones.thread_id IS NULL AND excluded.thread_id IS NOT NULL
""")
_TOMBSTONES = text("SELECT post_id FROM tombstones WHERE post_id = ANY(:ids)")
_FORGOTTEN = text("SELECT digest FROM forgotten_authors WHERE digest = ANY(:digests)")
_FORGET = text("INSERT INTO forgotten_authors SELECT unnest(:digests) ON CONFLICT DO NOTHING")
_ACCOUNTS = text("""
    SELECT DISTINCT author_id FROM posts
    WHERE lower(author) = lower(:name) AND author_id IS NOT NULL
""")
_WRITTEN_BY = text("""
    SELECT post_id FROM posts WHERE author_id = ANY(:ids)
    UNION SELECT repost_id FROM reposts WHERE author_id = ANY(:ids)
""")
_SIGNED_BY = text("SELECT post_id FROM posts WHERE lower(author) = lower(:name)")
_COUNT = text("""
    SELECT count(*) FROM (
        SELECT post_id FROM posts
        WHERE post_id = coalesce((SELECT post_id FROM post_aliases WHERE alias = :id), :id)
        UNION SELECT repost_id FROM reposts WHERE repost_id = :id
    ) named
""")
_DELETE = text("""
    WITH gone AS (DELETE FROM reposts WHERE repost_id = ANY(:ids))
    DELETE FROM posts WHERE post_id = ANY(:ids) RETURNING thread_id, post_id
""")
_VERSIONS = text("SELECT alias FROM post_aliases WHERE post_id = ANY(:ids)")
_BLANK_DEAD_LETTERS = text(r"""
    UPDATE dead_letters SET payload = ''
    WHERE payload <> '' AND (post_id = ANY(:ids) OR EXISTS (
        SELECT FROM regexp_split_to_table(lower(payload), '[^\w:/.-]+') word
        WHERE word IN (SELECT lower(unnest(CAST(:words AS text[]))))
    ))
""")
# With few replies, their mean gives a profile away.
_ERASE_REPLIES = text("""
    UPDATE threads SET erased_through = greatest(erased_through, :through) WHERE thread_id = :id;
    UPDATE scores
    SET feature_reply_means = array_fill(NULL::real, ARRAY[cardinality(feature_reply_means)])
    WHERE thread_id = :id AND post_ids && :post_ids
""")
_ERASE_SOURCE = text("""
    DELETE FROM due_threads WHERE thread_id = :id;
    DELETE FROM latest_scores WHERE thread_id = :id;
    DELETE FROM scores WHERE thread_id = :id;
    UPDATE alerts SET status = 'deleted', source_posted_at = NULL WHERE thread_id = :id;
    INSERT INTO alert_changes (thread_id) SELECT thread_id FROM alerts WHERE thread_id = :id
""")


def save_tombstones(connection: Connection, threads: Mapping[str, str | None]) -> None:
    """By post id, each with its thread if that is known."""
    if threads:
        connection.execute(_SAVE_TOMBSTONES, {"threads": as_json(threads)})


def tombstones_among(connection: Connection, post_ids: Collection[str]) -> list[str]:
    return list(connection.scalars(_TOMBSTONES, {"ids": list(post_ids)}))


def forgotten_among(connection: Connection, names: Iterable[str]) -> set[str]:
    """Those of the authors' ids and handles whose posts are refused."""
    digests = {name: _digest(name) for name in set(names)}
    found = set(connection.scalars(_FORGOTTEN, {"digests": list(digests.values())}))
    return {name for name, digest in digests.items() if digest in found}


def written_by(connection: Connection, name: str) -> tuple[set[str], list[str]]:
    """The posts and reposts of the author with this id or handle, and the author's names."""
    if name.startswith("did:"):  # Bluesky reports these all day, and no handle looks so.
        return set(connection.scalars(_WRITTEN_BY, {"ids": [name]})), [name]
    names = [name, *connection.scalars(_ACCOUNTS, {"name": name})]
    ids = set(connection.scalars(_WRITTEN_BY, {"ids": names}))
    return ids | set(connection.scalars(_SIGNED_BY, {"name": name})), names


def count_named(connection: Connection, deletion: Deletion) -> int:
    """How many stored posts and reposts it would erase."""
    if deletion.author:
        return len(written_by(connection, deletion.author)[0])
    return int(connection.execute(_COUNT, {"id": deletion.post_id}).scalar_one())


def forget_author(connection: Connection, name: str) -> set[str]:
    """Refuse the author's posts from now on, and give the ids of those that are stored."""
    ids, names = written_by(connection, name)
    connection.execute(_FORGET, {"digests": sorted(map(_digest, names))})
    words = [each for each in names if len(each) >= _SHORTEST_TELLING_ID or not each.isdecimal()]
    connection.execute(_BLANK_DEAD_LETTERS, {"ids": list(ids), "words": words})
    return ids


def erase_posts(connection: Connection, post_ids: Collection[str]) -> list[Key]:
    """Delete posts and reposts, and blank the dead letters that name them."""
    if not (ids := list(post_ids)):
        return []
    versions = [*ids, *connection.scalars(_VERSIONS, {"ids": ids})]
    words = [each for each in versions if len(each) >= _SHORTEST_TELLING_ID]
    connection.execute(_BLANK_DEAD_LETTERS, {"ids": versions, "words": words})
    return [
        (thread_id, post_id) for thread_id, post_id in connection.execute(_DELETE, {"ids": ids})
    ]


def erase_from_scores(
    connection: Connection, thread_id: str, post_ids: Collection[str], through: int
) -> None:
    """Remove the posts' values from a locked thread's scores, and refuse windows in flight.

    Without its source a thread has no score at all.
    """
    values = {"id": thread_id, "post_ids": list(post_ids), "through": through}
    if thread_id in post_ids:
        connection.execute(_ERASE_SOURCE, values)
    connection.execute(_ERASE_REPLIES, values)


def _digest(name: str) -> str:
    return hashlib.sha256(name.lower().encode()).hexdigest()
