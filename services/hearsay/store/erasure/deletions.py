"""The erasure of posts from every table that holds their text or their authors' profiles.

`tombstones` and `forgotten_authors` remember what was erased, so that later copies are refused.
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import Connection, text

from hearsay.store.database import as_json
from hearsay.store.erasure.letter_keys import blank_letters
from hearsay.store.posts.posts import PostKey, keys_in
from hearsay_shared.changes import Deletion

_SAVE_TOMBSTONES = text("""
    INSERT INTO tombstones
    SELECT key, coalesce(value, (SELECT min(thread_id) FROM posts WHERE post_id = key))
    FROM json_each_text(:threads) ORDER BY key
    ON CONFLICT (post_id) DO UPDATE SET thread_id = excluded.thread_id
    WHERE tombstones.thread_id IS NULL AND excluded.thread_id IS NOT NULL
""")
_TOMBSTONES = text("SELECT post_id FROM tombstones WHERE post_id = ANY(:ids)")
_FORGOTTEN = text("SELECT digest FROM forgotten_authors WHERE digest = ANY(:digests)")
_FORGET = text("""
    INSERT INTO forgotten_authors SELECT unnest(:digests) ON CONFLICT DO NOTHING;
    DELETE FROM account_states WHERE author_id = ANY(:names)
""")
_POSTS = """(
    SELECT post_id, author_id, author FROM posts
    UNION ALL SELECT post_id, author_id, author FROM hidden_posts
) posts"""
_ACCOUNTS = text(f"""
    SELECT DISTINCT author_id FROM {_POSTS}
    WHERE lower(author) = lower(:name) AND author_id IS NOT NULL
""")
_WRITTEN_BY = text(f"""
    SELECT post_id FROM {_POSTS} WHERE author_id = ANY(:ids)
    UNION SELECT repost_id FROM reposts WHERE author_id = ANY(:ids)
""")
_SIGNED_BY = text(f"SELECT post_id FROM {_POSTS} WHERE lower(author) = lower(:name)")
_COUNT = text(f"""
    SELECT count(*) FROM (
        SELECT post_id FROM {_POSTS}
        WHERE post_id = coalesce((SELECT post_id FROM post_aliases WHERE alias = :id), :id)
        UNION SELECT repost_id FROM reposts WHERE repost_id = :id
    ) named
""")
_DELETE = text("""
    WITH reposted AS (DELETE FROM reposts WHERE repost_id = ANY(:ids)),
    shown AS (DELETE FROM posts WHERE post_id = ANY(:ids) RETURNING thread_id, post_id),
    hidden AS (DELETE FROM hidden_posts WHERE post_id = ANY(:ids) RETURNING thread_id, post_id)
    TABLE shown UNION TABLE hidden
""")
_VERSIONS = text("SELECT alias FROM post_aliases WHERE post_id = ANY(:ids)")
_REFUSE_WINDOWS = text(
    "UPDATE threads SET erased_through = greatest(erased_through, :through) WHERE thread_id = :id"
)
_WITHDRAW_SOURCE = text("""
    DELETE FROM due_threads WHERE thread_id = :id;
    DELETE FROM latest_scores WHERE thread_id = :id;
    UPDATE alerts SET status = 'deleted', source_posted_at = NULL WHERE thread_id = :id;
    INSERT INTO alert_changes (thread_id) SELECT thread_id FROM alerts WHERE thread_id = :id
""")
_ERASE_SOURCE = text("DELETE FROM scores WHERE thread_id = :id")
# With few replies, their mean gives a profile away.
_ERASE_REPLIES = text("""
    UPDATE scores
    SET feature_reply_means = array_fill(NULL::real, ARRAY[cardinality(feature_reply_means)])
    WHERE thread_id = :id AND post_ids && :post_ids
""")


def save_tombstones(connection: Connection, threads: Mapping[str, str | None]) -> None:
    """Record deleted posts. `threads` maps each post's id to its thread's, if that is known."""
    if threads:
        connection.execute(_SAVE_TOMBSTONES, {"threads": as_json(threads)})


def tombstones_among(connection: Connection, post_ids: Collection[str]) -> list[str]:
    return list(connection.scalars(_TOMBSTONES, {"ids": list(post_ids)}))


def forgotten_among(connection: Connection, names: Iterable[str]) -> set[str]:
    """Return the given author ids and handles whose posts are refused."""
    digests = {name: _digest(name) for name in set(names)}
    if not digests:
        return set()
    found = set(connection.scalars(_FORGOTTEN, {"digests": list(digests.values())}))
    return {name for name, digest in digests.items() if digest in found}


def _written_by(connection: Connection, name: str) -> tuple[set[str], list[str]]:
    """Return the ids of an author's posts and reposts, and all the names that the author has."""
    if name.startswith("did:"):  # Bluesky deletes accounts all day, and no handle starts so.
        return set(connection.scalars(_WRITTEN_BY, {"ids": [name]})), [name]
    names = [name, *connection.scalars(_ACCOUNTS, {"name": name})]
    ids = set(connection.scalars(_WRITTEN_BY, {"ids": names}))
    return ids | set(connection.scalars(_SIGNED_BY, {"name": name})), names


def count_erasable(connection: Connection, deletion: Deletion) -> int:
    """Count the stored posts and reposts that the deletion would erase."""
    if deletion.author:
        return len(_written_by(connection, deletion.author)[0])
    return int(connection.execute(_COUNT, {"id": deletion.post_id}).scalar_one())


def forget_author(connection: Connection, name: str) -> set[str]:
    """Refuse the author's posts from now on, and return the ids of the stored ones."""
    ids, names = _written_by(connection, name)
    connection.execute(_FORGET, {"digests": sorted(map(_digest, names)), "names": names})
    blank_letters(connection, authors=names)
    return ids


def erase_posts(connection: Connection, post_ids: Collection[str]) -> list[PostKey]:
    """Delete posts and reposts, and blank the dead letters that name them. Return the posts."""
    if not (ids := list(post_ids)):
        return []
    blank_letters(connection, [*ids, *connection.scalars(_VERSIONS, {"ids": ids})])
    return keys_in(connection.execute(_DELETE, {"ids": ids}))


def withdraw_posts(
    connection: Connection, thread_id: str, post_ids: Collection[str], through: int
) -> None:
    """Refuse a locked thread's windows up to a revision, since posts have left the thread.

    A thread that loses its source also loses its latest score and its standing alert.
    """
    connection.execute(_REFUSE_WINDOWS, {"id": thread_id, "through": through})
    if thread_id in post_ids:
        connection.execute(_WITHDRAW_SOURCE, {"id": thread_id})


def erase_from_scores(connection: Connection, thread_id: str, post_ids: Collection[str]) -> None:
    """Erase posts' values from a locked thread's scores. Erasing the source deletes the scores."""
    statement = _ERASE_SOURCE if thread_id in post_ids else _ERASE_REPLIES
    connection.execute(statement, {"id": thread_id, "post_ids": list(post_ids)})


def _digest(name: str) -> str:
    return hashlib.sha256(name.lower().encode()).hexdigest()
