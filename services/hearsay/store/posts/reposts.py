"""Rows of `reposts`, whose count for a source is its thread's reach."""

from collections.abc import Sequence

from sqlalchemy import Connection, text

from hearsay.store.database import as_json
from hearsay.store.posts.posts import utc
from hearsay_shared.changes import Repost

_INSERT = text("""
    INSERT INTO reposts SELECT repost_id, original_id, author_id, posted_at
    FROM json_populate_recordset(NULL::reposts, :rows)
    ORDER BY repost_id ON CONFLICT DO NOTHING RETURNING original_id
""")


def insert_reposts(connection: Connection, reposts: Sequence[Repost]) -> list[str]:
    """Give the originals whose reach has grown."""
    rows = [
        {
            "repost_id": each.id,
            "original_id": each.original_id,
            "author_id": each.author_id,
            "posted_at": utc(each.posted_at),
        }
        for each in reposts
    ]
    return list(connection.scalars(_INSERT, {"rows": as_json(rows)})) if rows else []
