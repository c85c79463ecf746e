"""A tweet as the Twitter API v1.1 gave it, which is how PHEME stores them."""

from collections.abc import Iterator
from datetime import datetime
from email.utils import parsedate_to_datetime

from msgspec.structs import replace

from hearsay_shared.changes import Change, Deletion, Repost
from hearsay_shared.errors import BadRecordError
from hearsay_shared.formats.fields import (
    JsonObject,
    Parsed,
    count_of,
    id_of,
    items,
    part,
    read_or_refuse,
    text_of,
    time_of,
    unescape,
)
from hearsay_shared.formats.x.tweets import as_edit, earned_badge, link_to
from hearsay_shared.posts import Author, Post

_NOTICES = ("delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "warning")


def is_v1(record: JsonObject) -> bool:
    return (
        any(key in record for key in ("id_str", "in_reply_to_status_id", "statuses"))
        or "screen_name" in part(record, "user")
        or (len(record) == 1 and any(part(record, key) for key in _NOTICES))
    )


def read_v1(record: JsonObject, location: str) -> list[Parsed]:
    """Read a tweet or a search page. A broken tweet becomes a dead letter."""
    tweets = items(record, "statuses") if "statuses" in record else [record]
    return [found for each in tweets for found in read_or_refuse(read_tweet, each, location)]


def read_tweet(tweet: JsonObject) -> Iterator[Change]:
    """Yield what a tweet or a stream's notice says, with the tweets inside it."""
    if len(tweet) == 1 and next(iter(tweet)) in _NOTICES:
        if deleted := _id(part(tweet, "delete", "status"), "id"):
            yield Deletion(post_id=deleted)
        return
    post = parse_tweet(tweet)
    retweeted, quoted = part(tweet, "retweeted_status"), part(tweet, "quoted_status")
    if not retweeted:
        if post.parent_id:  # It names only its parent.
            post = replace(post, thread_id=post.parent_id, loose=True, url=None)
        yield as_edit(post, part(tweet, "edit_history").get("edit_tweet_ids"))
    if original_id := _id(retweeted or quoted, "id") or _id(tweet, "quoted_status_id"):
        yield Repost(post.id, original_id, post.posted_at, post.author.id)
    if original := retweeted or quoted:
        yield from read_tweet(original)


def parse_tweet(tweet: JsonObject) -> Post:
    """Read a tweet as the source of its own thread.

    A tweet needs an id, a text and a time, or this raises BadRecordError. A profile field that
    is absent or unusable is only unknown.
    """
    post_id = _id(tweet, "id")
    whole = part(tweet, "extended_tweet").get("full_text") or tweet.get("full_text")
    text = whole or tweet.get("text")
    posted_at = _time(tweet.get("created_at"))
    if post_id is None:
        raise BadRecordError("the tweet has no usable id")
    if not isinstance(text, str):
        raise BadRecordError("the tweet has no text")
    if posted_at is None:
        raise BadRecordError("the tweet has no usable created_at")
    return Post(
        id=post_id,
        thread_id=post_id,
        parent_id=_id(tweet, "in_reply_to_status_id"),
        text=unescape(text),
        posted_at=posted_at,
        author=_author(part(tweet, "user"), posted_at),
        url=link_to(post_id),
    )


def _author(user: JsonObject, posted_at: datetime) -> Author:
    return Author(
        id=_id(user, "id"),
        handle=text_of(user.get("screen_name")),
        followers=count_of(user.get("followers_count")),
        friends=count_of(user.get("friends_count")),
        favorites=count_of(user.get("favourites_count")),
        created_at=_time(user.get("created_at")),
        verified=earned_badge(user, posted_at),
        # The API gives null for a location left blank.
        has_location=bool(str(user["location"] or "").strip()) if "location" in user else None,
    )


def _id(record: JsonObject, field: str) -> str | None:
    """Return an id, preferring its text form, since tools that read numbers as floats round it."""
    return id_of(record.get(f"{field}_str") or record.get(field))


def _time(value: object) -> datetime | None:
    # Unlike strptime, this reads "Wed Jan 07 11:06:08 +0000 2015" under any locale.
    return time_of(value, parsedate_to_datetime)
