"""The table `reposts`, which holds reposts and quotes. A source's count of them is its reach."""

from collections.abc import Sequence

from msgspec.structs import asdict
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
    """Store reposts, and return the ids of the originals whose reach has grown."""
    rows = [asdict(r) | {"repost_id": r.id, "posted_at": utc(r.posted_at)} for r in reposts]
    return list(connection.scalars(_INSERT, {"rows": as_json(rows)})) if rows else []
