"""The rules for a tweet's link, time, badge and edits, in either version of X's API."""

import re
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from hearsay_shared.formats.fields import JsonObject, id_of
from hearsay_shared.posts import Post

_ID_EPOCH = datetime(2010, 11, 4, 1, 42, 54, 657_000, tzinfo=UTC)
_BADGES_SOLD_FROM = datetime(2022, 11, 9, tzinfo=UTC)
_LONGEST_EDITING = timedelta(hours=2)


def link_to(tweet_id: str) -> str | None:
    return f"https://x.com/i/status/{tweet_id}" if re.fullmatch("[0-9]{1,19}", tweet_id) else None


def time_in_id(tweet_id: str) -> datetime | None:
    """Return the time that an id holds. Since 2010, its upper bits count milliseconds."""
    if not re.fullmatch("[0-9]{16,19}", tweet_id):
        return None
    return (_ID_EPOCH + timedelta(milliseconds=int(tweet_id) >> 22)).replace(microsecond=0)


def earned_badge(user: JsonObject, posted_at: datetime) -> bool | None:
    """Say whether X awarded the user a badge, or return None if it could have been bought."""
    if user.get("verified_type") in ("business", "government"):
        return True
    verified = user.get("verified")
    return verified if isinstance(verified, bool) and posted_at < _BADGES_SOLD_FROM else None


def as_edit(post: Post, history: object) -> Post:
    """Return the post with its first version's id and time, since X gives each edit its own."""
    ids = list(filter(None, map(id_of, history))) if isinstance(history, list) else []
    if post.id not in ids or len(ids) == 1:
        return post
    first = replace(post, edit_ids=tuple(ids[1:]))
    if not (number := ids.index(post.id)):
        return first
    posted_at = time_in_id(ids[0]) or post.posted_at
    if not timedelta(0) <= post.posted_at - posted_at <= _LONGEST_EDITING:
        posted_at = post.posted_at
    return replace(
        first,
        id=ids[0],
        thread_id=ids[0] if post.thread_id in ids else post.thread_id,
        posted_at=posted_at,
        # Times are whole seconds, so the number orders edits within one.
        edited_at=post.posted_at + timedelta(microseconds=number),
    )
