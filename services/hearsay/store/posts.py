"""Rows of `posts`."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, text

from hearsay.store.database import as_json
from hearsay_shared.posts import Author, Post

COLUMNS = """
    post_id, thread_id, text, posted_at, parent_id, author_id, author, author_followers,
    author_friends, author_favorites, author_created_at, author_verified, author_has_location
"""
_INSERT = text("""
    INSERT INTO posts SELECT * FROM json_populate_recordset(NULL::posts, :rows)
    ON CONFLICT DO NOTHING
    RETURNING thread_id, post_id
""")
_LOAD = text(f"SELECT {COLUMNS} FROM posts WHERE thread_id = :thread_id AND post_id = ANY(:ids)")


def insert_posts(connection: Connection, posts: Iterable[tuple[Post, str]]) -> set[tuple[str, str]]:
    """Store posts, each with its origin. Give the thread id and post id of those that are new."""
    rows = [
        {
            "post_id": post.id,
            "thread_id": post.thread_id,
            "parent_id": post.parent_id,
            "author": post.author.handle,
            "text": post.text,
            "posted_at": _utc(post.posted_at),
            "origin": origin,
            "author_id": post.author.id,
            "author_followers": post.author.followers,
            "author_friends": post.author.friends,
            "author_favorites": post.author.favorites,
            "author_created_at": post.author.created_at and _utc(post.author.created_at),
            "author_verified": post.author.verified,
            "author_has_location": post.author.has_location,
        }
        for post, origin in posts
    ]
    return {(row[0], row[1]) for row in connection.execute(_INSERT, {"rows": as_json(rows)})}


def load_posts(connection: Connection, thread_id: str, post_ids: list[str]) -> dict[str, Post]:
    rows = connection.execute(_LOAD, {"thread_id": thread_id, "ids": post_ids})
    return {post.id: post for post in map(post_of, rows)}


def post_of(row: Sequence[Any]) -> Post:
    """Read a row of COLUMNS, which follow the order of the fields of `Post` and `Author`."""
    post_id, thread_id, body, posted_at, parent_id, *profile = row
    return Post(post_id, thread_id, body, posted_at, parent_id, Author(*profile))


def _utc(time: datetime) -> datetime:
    """Postgres refuses some offsets that Python allows."""
    return time.astimezone(UTC)
