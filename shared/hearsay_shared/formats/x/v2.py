"""X API v2: a response page, a line of a stream, a flattened tweet, or a compliance notice."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import partial

from hearsay_shared.changes import Change, Deletion, Repost
from hearsay_shared.errors import BadRecordError
from hearsay_shared.formats.fields import (
    JsonObject,
    Parsed,
    count_of,
    id_of,
    iso_time,
    items,
    part,
    read_or_refuse,
    text_of,
    unescape,
)
from hearsay_shared.formats.x.tweets import as_edit, earned_badge, link_to, time_in_id
from hearsay_shared.posts import Author, Post

# X is renaming "tweet" to "post". Saved files keep the old names, so both are read.
_RENAMED = ("referenced_{}s", "edit_history_{}_ids", "note_{}")
_TWEET_FIELDS = (
    "public_metrics",
    *(name.format(word) for name in _RENAMED for word in ("post", "tweet")),
)
_NOT_IN_A_TWEET = {"tweet_count", "post_count", "username"}
_PAGE_FIELDS = ("data", "meta", "errors", "__twarc")


def is_v2(record: JsonObject) -> bool:
    if "text" in record:
        return any(key in record for key in _TWEET_FIELDS) or "username" in part(record, "author")
    return any(key in record for key in _PAGE_FIELDS) or {"id", "action"} <= record.keys()


def holds_counts(record: JsonObject) -> bool:
    return any("tweet_count" in each or "post_count" in each for each in items(record, "data"))


def references_of(tweet: JsonObject) -> dict[str, JsonObject]:
    """Return the tweets that this one answers, quotes or retweets, by X's word for that."""
    found = items(tweet, _key(tweet, "referenced_{}s"))
    return {str(each.get("type")).replace("reposted", "retweeted"): each for each in found}


def tweets_in(record: JsonObject) -> list[JsonObject]:
    """Return the record's own tweets, and then the whole ones that it includes."""
    if "text" in record or "action" in record:
        return [record]
    # Other endpoints put counts or users there.
    own = [each for each in items(record, "data") if not _NOT_IN_A_TWEET & each.keys()]
    includes = part(record, "includes")
    return own + items(includes, _key(includes, "{}s"))


def users_in(record: JsonObject) -> dict[str | None, JsonObject]:
    """Return the profiles that the record includes, by id."""
    return {id_of(user.get("id")): user for user in items(part(record, "includes"), "users")}


def read_v2(record: JsonObject, location: str) -> list[Parsed]:
    """Read every tweet of the record. A broken one becomes a dead letter."""
    read = partial(_read_tweet, users=users_in(record))
    return [found for each in tweets_in(record) for found in read_or_refuse(read, each, location)]


def _key(record: JsonObject, name: str) -> str:
    """Fill a field's name with "post" if the record has that field, and otherwise with "tweet"."""
    return new if (new := name.format("post")) in record else name.format("tweet")


def _read_tweet(tweet: JsonObject, users: Mapping[str | None, JsonObject]) -> Iterator[Change]:
    if "id" not in tweet and "text" not in tweet:  # An event of the compliance stream.
        notice = part(tweet, "delete")
        if deleted := id_of(part(notice, _key(notice, "{}")).get("id")):
            yield Deletion(post_id=deleted)
        return
    if (tweet_id := id_of(tweet.get("id"))) is None:
        raise BadRecordError("the tweet has no usable id")
    if "action" in tweet:  # A line of a batch compliance job.
        if tweet["action"] == "delete" and tweet.get("reason") != "scrub_geo":
            yield Deletion(post_id=tweet_id)
        return

    references = references_of(tweet)
    retweeted, quoted, parent = (
        id_of(part(references, kind).get("id")) for kind in ("retweeted", "quoted", "replied_to")
    )
    posted_at = iso_time(tweet["created_at"]) if "created_at" in tweet else time_in_id(tweet_id)
    if posted_at is None:
        raise BadRecordError("the tweet has no usable created_at")
    author_id = id_of(tweet.get("author_id"))
    user = part(tweet, "author") or users.get(author_id) or {"id": author_id}
    author = _author(user, posted_at)
    if retweeted:
        yield Repost(tweet_id, retweeted, posted_at, author.id)
    else:
        yield (post := _post(tweet, tweet_id, parent, posted_at, author))
        if quoted:
            yield Repost(post.id, quoted, posted_at, author.id)
    for flattened in references.values():
        if "text" in flattened:
            yield from _read_tweet(flattened, users)


def _post(
    tweet: JsonObject, tweet_id: str, parent: str | None, posted_at: datetime, author: Author
) -> Post:
    text = part(tweet, _key(tweet, "note_{}")).get("text") or tweet.get("text")
    if not isinstance(text, str):
        raise BadRecordError("the tweet has no text")
    thread_id = id_of(tweet.get("conversation_id")) or parent or tweet_id
    post = Post(
        id=tweet_id,
        thread_id=thread_id,
        parent_id=parent,
        text=unescape(text),
        posted_at=posted_at,
        author=author,
        url=link_to(tweet_id) if thread_id == tweet_id else None,
        # Even a conversation's id can be that of an edit of the source.
        loose=thread_id != tweet_id,
    )
    return as_edit(post, tweet.get(_key(tweet, "edit_history_{}_ids")))


def _author(user: JsonObject, posted_at: datetime) -> Author:
    counts = part(user, "public_metrics")
    # X leaves out a blank location. A description shows that such fields were asked for.
    asked = "location" in user or "description" in user
    return Author(
        id=id_of(user.get("id")),
        handle=text_of(user.get("username")),
        followers=count_of(counts.get("followers_count")),
        friends=count_of(counts.get("following_count")),
        favorites=count_of(counts.get("like_count")),
        created_at=iso_time(user.get("created_at")),
        verified=earned_badge(user, posted_at),
        has_location=bool(str(user.get("location") or "").strip()) if asked else None,
    )
