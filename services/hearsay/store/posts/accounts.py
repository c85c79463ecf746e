"""The tables `account_states` and `hidden_posts`: accounts closed for now, and their posts.

Those posts wait outside `posts`, so no query, page or message can show them by mistake.
"""

import hashlib
from collections.abc import Collection, Sequence

from msgspec.structs import asdict
from sqlalchemy import Connection, text

from hearsay.records import PostRecord, decode, encode, size_of
from hearsay.store.database import as_json
from hearsay.store.posts.posts import PostKey, keys_in, utc
from hearsay_shared.changes import AccountStatus
from hearsay_shared.posts import Post
from hearsay_shared.resources.batches import bounded

_SAVE = text("""
    INSERT INTO account_states AS old
    SELECT DISTINCT ON (author_id) * FROM json_populate_recordset(NULL::account_states, :rows)
    ORDER BY author_id, changed_at DESC, active DESC
    ON CONFLICT (author_id) DO UPDATE SET active = excluded.active, changed_at = excluded.changed_at
    WHERE (excluded.changed_at, excluded.active) > (old.changed_at, old.active)
    RETURNING author_id, active
""")
_ANY_INACTIVE = text("SELECT EXISTS (SELECT FROM account_states WHERE NOT active)")
_TO_HIDE = text("""
    SELECT key FROM json_each_text(:authors)
    WHERE (SELECT NOT active FROM account_states WHERE author_id = value)
       OR (SELECT true FROM hidden_posts WHERE post_id = key LIMIT 1)
""")
_SHOWN = text("SELECT thread_id, post_id FROM posts WHERE author_id = :id")
_HIDE = text("""
    INSERT INTO hidden_posts SELECT digest, post_id, thread_id, author_id, author, record
    FROM json_populate_recordset(NULL::hidden_posts, :rows) ON CONFLICT DO NOTHING
""")
_UNHIDE = text("DELETE FROM hidden_posts WHERE author_id = :id RETURNING record")
_IS_HIDDEN = text("SELECT EXISTS (SELECT FROM hidden_posts WHERE post_id = :id)")


def save_statuses(connection: Connection, statuses: Sequence[AccountStatus]) -> dict[str, bool]:
    """Keep each account's latest status. Return whether each account that changed is active."""
    rows = [asdict(each) | {"changed_at": utc(each.changed_at)} for each in statuses]
    changed = connection.execute(_SAVE, {"rows": as_json(rows)}) if rows else ()
    return {row.author_id: row.active for row in changed}


def to_hide_among(connection: Connection, posts: Collection[Post]) -> set[str]:
    """Return the ids of the posts whose author is inactive, or of which a copy is hidden."""
    if not (posts and connection.scalar(_ANY_INACTIVE)):
        return set()
    authors = as_json({post.id: post.author.id for post in posts})
    return set(connection.scalars(_TO_HIDE, {"authors": authors}))


def shown_posts(connection: Connection, author_id: str) -> list[PostKey]:
    return keys_in(connection.execute(_SHOWN, {"id": author_id}))


def hide(connection: Connection, records: Sequence[PostRecord]) -> None:
    for batch in bounded(records, size_of):
        connection.execute(_HIDE, {"rows": as_json(list(map(_row, batch)))})


def unhide(connection: Connection, author_id: str) -> list[PostRecord]:
    """Remove the account's posts from hiding, and return them to be stored like new ones."""
    records = connection.scalars(_UNHIDE, {"id": author_id})
    return [decode(record.encode(), PostRecord) for record in records]


def is_hidden(connection: Connection, post_id: str) -> bool:
    return bool(connection.scalar(_IS_HIDDEN, {"id": post_id}))


def _row(record: PostRecord) -> dict[str, str | None]:
    post, encoded = record.post, encode(record.without_hints())
    return {
        "digest": hashlib.sha256(encoded).hexdigest(),
        "post_id": post.id,
        "thread_id": post.thread_id,
        "author_id": post.author.id,
        "author": post.author.handle,
        "record": encoded.decode(),
    }
