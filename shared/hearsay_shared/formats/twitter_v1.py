"""A tweet as the Twitter API v1.1 gave it, which is how PHEME stores them."""

import html
import json
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from hearsay_shared.errors import BadRecordError
from hearsay_shared.posts import MAX_COUNT, Author, Post, is_plausible, storable

# html.unescape alone also takes entities with no semicolon, and would break "a=1&copy=2".
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")


def parse_object(content: bytes) -> dict[str, Any]:
    """Read one JSON object, or raise BadRecordError."""
    try:
        value = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise BadRecordError(f"not valid JSON: {error}") from error
    if not isinstance(value, dict):
        raise BadRecordError("not a JSON object")
    return value


def parse_tweet(tweet: dict[str, Any], thread_id: str | None = None) -> Post:
    """Read a reply in the given thread, or a source if there is none.

    A tweet needs an id, a text and a time, or this raises BadRecordError. A profile field that
    is absent or unusable is only unknown.
    """
    post_id = _id(tweet, "id")
    text = tweet.get("full_text") or tweet.get("text")
    posted_at = _time(tweet.get("created_at"))
    if post_id is None:
        raise BadRecordError("the tweet has no usable id")
    if not isinstance(text, str):
        raise BadRecordError("the tweet has no text")
    if posted_at is None:
        raise BadRecordError("the tweet has no usable created_at")
    user = tweet.get("user")
    return Post(
        id=post_id,
        thread_id=thread_id or post_id,
        parent_id=_id(tweet, "in_reply_to_status_id"),
        text=storable(unescape(text)),
        posted_at=posted_at,
        author=_author(user) if isinstance(user, dict) else Author(),
    )


def unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _author(user: dict[str, Any]) -> Author:
    handle, verified, location = map(user.get, ("screen_name", "verified", "location"))
    return Author(
        id=_id(user, "id"),
        handle=storable(handle) if isinstance(handle, str) else None,
        followers=_count(user.get("followers_count")),
        friends=_count(user.get("friends_count")),
        favorites=_count(user.get("favourites_count")),
        created_at=_time(user.get("created_at")),
        verified=verified if isinstance(verified, bool) else None,
        # The API gives null for a location left blank.
        has_location=bool(str(location or "").strip()) if "location" in user else None,
    )


def _id(record: dict[str, Any], field: str) -> str | None:
    """Prefer the text form: tools that read numbers as floats round the other."""
    value = record.get(f"{field}_str") or record.get(field)
    if isinstance(value, float) and value.is_integer() and value < 2**53:
        value = int(value)
    return str(value) if type(value) in (str, int) else None


def _count(value: object) -> int | None:
    if isinstance(value, str) and value.isdecimal() and len(value) < 19:
        return int(value)
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= MAX_COUNT:
        return int(value)
    return None


def _time(value: object) -> datetime | None:
    if not isinstance(value, str):
        return None
    try:
        # Unlike strptime, this reads "Wed Jan 07 11:06:08 +0000 2015" under any locale.
        time = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None
    time = time if time.tzinfo else time.replace(tzinfo=UTC)
    return time if is_plausible(time) else None
