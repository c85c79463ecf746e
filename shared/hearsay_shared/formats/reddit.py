"""A Reddit submission or comment as the API gave it, which is how RumourEval stores them."""

from datetime import UTC, datetime

from hearsay_shared.errors import BadRecordError
from hearsay_shared.formats.fields import JsonObject, text_of, unescape
from hearsay_shared.posts import Author, Post


def is_reddit(record: JsonObject) -> bool:
    return "kind" in record and isinstance(record.get("data"), dict)


def parse_reddit(record: JsonObject) -> Post:
    """Read a post as the source of its own thread, or raise BadRecordError."""
    match record:
        case {"kind": "more"}:
            raise BadRecordError("Reddit's placeholder for a comment that was not collected")
        case {"kind": "Listing", "data": {"children": [{"data": {"title": str(title)} as data}]}}:
            text = f"{title}\n\n{data.get('selftext') or ''}".strip()
        case {"data": {"body": str(text)} as data}:
            pass
        case _:
            raise BadRecordError("the Reddit post has no text")
    post_id, parent, author = map(data.get, ("id", "parent_id", "author"))
    if not isinstance(post_id, str):
        raise BadRecordError("the Reddit post has no usable id")
    try:
        posted_at = datetime.fromtimestamp(float(data["created_utc"]), UTC)
    except (KeyError, TypeError, ValueError, OverflowError, OSError) as error:
        raise BadRecordError("the Reddit post has no usable created_utc") from error
    return Post(
        id=post_id,
        thread_id=post_id,
        # A parent's id starts with its kind, as in "t1_".
        parent_id=parent.rpartition("_")[2] if isinstance(parent, str) else None,
        text=unescape(text),
        posted_at=posted_at,
        author=Author(handle=text_of(author)),
    )
