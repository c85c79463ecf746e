"""The tables `posts`, with each source and reply and its author's profile, and `reposts`."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import asdict, astuple, replace
from sqlalchemy import Connection, text

from hearsay.records import Origin, PostRecord
from hearsay.store.database import as_json
from hearsay_shared.changes import Repost
from hearsay_shared.posts import Author, Post
from hearsay_shared.threads import CHARACTERS_READ

COLUMNS = """
    post_id, thread_id, text, posted_at, parent_id, author_id, author, author_followers,
    author_friends, author_favorites, author_created_at, author_verified, author_has_location,
    edited_at, url
"""
WINDOW_COLUMNS = COLUMNS.replace(" text,", f" left(text, {CHARACTERS_READ}) AS text,")
"""COLUMNS, with only as much text as the model reads."""
_COLUMN_NAMES = COLUMNS.replace(",", "").split()
_TIMES = ("posted_at", "author_created_at", "edited_at")
_INSERT = text("""
    INSERT INTO posts SELECT * FROM json_populate_recordset(NULL::posts, :rows)
    ON CONFLICT DO NOTHING
    RETURNING thread_id, post_id
""")
_INSERT_REPOSTS = text("""
    INSERT INTO reposts SELECT repost_id, original_id, author_id, posted_at
    FROM json_populate_recordset(NULL::reposts, :rows)
    ORDER BY repost_id ON CONFLICT DO NOTHING RETURNING original_id
""")
_REPLACE = text(f"""
    UPDATE posts p SET ({COLUMNS}) = (SELECT {COLUMNS} FROM (SELECT new.*) AS copy)
    FROM json_populate_recordset(NULL::posts, :rows) new
    WHERE (p.thread_id, p.post_id) = (new.thread_id, new.post_id)
""")
_LOAD = text(f"SELECT {COLUMNS} FROM posts WHERE thread_id = :thread_id AND post_id = ANY(:ids)")
_COPIES = text(f"SELECT {COLUMNS}, origin FROM posts WHERE post_id = ANY(:ids)")
_STORED = text("SELECT post_id FROM posts WHERE post_id = ANY(:ids)")
_TAKE = text(f"""
    DELETE FROM posts WHERE (thread_id, post_id) IN (SELECT * FROM unnest(:threads, :ids))
    RETURNING {COLUMNS}, loose, origin
""")

PostKey = tuple[str, str]
"""A thread's id and a post's id."""


def key_of(post: Post) -> PostKey:
    return post.thread_id, post.id


def keys_in(rows: Iterable[Sequence[Any]]) -> list[PostKey]:
    return [(thread_id, post_id) for thread_id, post_id in rows]


def insert_posts(connection: Connection, posts: Iterable[tuple[Post, str]]) -> set[PostKey]:
    """Store pairs of a post and its origin's name. Return the keys of the posts that are new."""
    rows = [_row(post) | {"origin": origin} for post, origin in posts]
    return set(keys_in(connection.execute(_INSERT, {"rows": as_json(rows)})))


def insert_reposts(connection: Connection, reposts: Sequence[Repost]) -> list[str]:
    """Store reposts, and return the ids of the originals whose reach has grown."""
    rows = [asdict(r) | {"repost_id": r.id, "posted_at": utc(r.posted_at)} for r in reposts]
    return list(connection.scalars(_INSERT_REPOSTS, {"rows": as_json(rows)})) if rows else []


def replace_posts(connection: Connection, posts: Iterable[Post]) -> None:
    connection.execute(_REPLACE, {"rows": as_json(list(map(_row, posts)))})


def load_posts(connection: Connection, thread_id: str, post_ids: list[str]) -> dict[str, Post]:
    rows = connection.execute(_LOAD, {"thread_id": thread_id, "ids": post_ids})
    return {post.id: post for post in map(post_of, rows)}


def load_posts_with_origins(
    connection: Connection, post_ids: Iterable[str]
) -> list[tuple[Post, str]]:
    """Return the stored posts that have these ids, in any thread, with their origins' names."""
    rows = connection.execute(_COPIES, {"ids": list(post_ids)})
    return [(post_of(row[:-1]), row.origin) for row in rows]


def stored_among(connection: Connection, post_ids: Iterable[str]) -> set[str]:
    return set(connection.scalars(_STORED, {"ids": list(post_ids)}))


def take_posts(connection: Connection, keys: Sequence[PostKey]) -> list[PostRecord]:
    """Remove posts from their locked threads, and return the records that would restore them."""
    if not keys:
        return []
    threads, ids = map(list, zip(*keys, strict=True))
    return [
        PostRecord(post=replace(post_of(row[:-2]), loose=row.loose), origin=Origin(row.origin))
        for row in connection.execute(_TAKE, {"threads": threads, "ids": ids})
    ]


def post_of(row: Sequence[Any]) -> Post:
    """Read a row of COLUMNS, which follow the order of the fields of `Post` and `Author`."""
    post_id, thread_id, body, posted_at, parent_id, *profile, edited_at, url = row
    return Post(post_id, thread_id, body, posted_at, parent_id, Author(*profile), edited_at, url)


def _row(post: Post) -> dict[str, object]:
    """Return a post's values by column, as the reverse of `post_of`."""
    url = post.url if post.is_source else None
    values = (*astuple(post)[:5], *astuple(post.author), post.edited_at, url)
    row: dict[str, Any] = dict(zip(_COLUMN_NAMES, values, strict=True), loose=post.loose)
    return row | {name: row[name] and utc(row[name]) for name in _TIMES}


def utc(time: datetime) -> datetime:
    """Convert a time to UTC, since Postgres refuses some offsets that Python allows."""
    return time.astimezone(UTC)
