"""Bluesky: an event of either Jetstream protocol, a post's record, and a profile.

A post's id is its `at://` address.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec.structs import replace

from hearsay_shared.changes import AccountStatus, Change, Deletion, Repost
from hearsay_shared.errors import BadRecordError, DeadLetter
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
)
from hearsay_shared.posts import EARLIEST, Author, Post, is_link, storable

POST = "app.bsky.feed.post"
REPOST = "app.bsky.feed.repost"
_POST_ADDRESS = re.compile(rf"at://([^/]+)/{re.escape(POST)}/([^/]+)")
_LATEST_MICROSECONDS = 7 * 10**15


def is_jetstream(record: JsonObject) -> bool:
    in_frame = record.get("$type") in ("message", "error")
    return in_frame or {"did", "kind"} <= record.keys()


def witnessed_at(event: JsonObject) -> datetime | None:
    """Return when Jetstream saw the event, which is what its time cursor counts."""
    if (count := count_of(event.get("time_us"))) and count < _LATEST_MICROSECONDS:
        return EARLIEST + timedelta(microseconds=count)
    return iso_time(part(event, "payload").get("time"))


def read_event(event: JsonObject, location: str) -> list[Parsed]:
    return [
        replace(each, post_id=_address(event)) if isinstance(each, DeadLetter) else each
        for each in read_or_refuse(_read_event, event, location)
    ]


def read_post(
    address: str, record: JsonObject, seen_at: datetime, edited: bool = False
) -> Iterator[Post | Repost]:
    """Yield the post and, if it quotes another, a repost of that one."""
    if not (match := _POST_ADDRESS.fullmatch(address)):
        raise BadRecordError("the post has no usable address")
    author_id, key = match.groups()
    parent, root = (id_of(part(record, "reply", each).get("uri")) for each in ("parent", "root"))
    link = f"https://bsky.app/profile/{author_id}/post/{key}"
    post = Post(
        id=address,
        thread_id=root or parent or address,
        parent_id=parent,
        text=_with_whole_links(record),
        posted_at=_posted_at(record, seen_at),
        author=Author(author_id),
        edited_at=seen_at if edited else None,
        url=link if not (root or parent) and is_link(link) else None,
        loose=bool(parent and not root),
    )
    yield post
    embedded = part(record, "embed", "record")
    quoted = id_of((part(embedded, "record") or embedded).get("uri"))  # Deeper beside a picture.
    if quoted and _POST_ADDRESS.fullmatch(quoted):
        yield Repost(address, quoted, post.posted_at, author_id)


def read_profile(profile: JsonObject) -> Author:
    """Read a profile. It has no count of likes, no location, and no badge that the model knows."""
    return Author(
        id=id_of(profile.get("did")),
        handle=text_of(profile.get("handle")),
        followers=count_of(profile.get("followersCount")),
        friends=count_of(profile.get("followsCount")),
        created_at=iso_time(profile.get("createdAt")),
    )


def _read_event(event: JsonObject) -> Iterator[Change]:
    body, commit = _body(event), _commit(event)
    account = part(body, "account")
    if account.get("active") is False and account.get("status") == "deleted":
        yield Deletion(author=id_of(body.get("did")))
    elif isinstance(active := account.get("active"), bool):  # Any other closure can be undone.
        if (changed_at := witnessed_at(event) or iso_time(account.get("time"))) is None:
            raise BadRecordError("the event has no usable time")
        yield AccountStatus(id_of(body.get("did")) or "", active, changed_at)
    if commit.get("collection") not in (POST, REPOST):
        return
    if (address := _address(event)) is None:
        raise BadRecordError("the event has no usable did or rkey")
    if commit.get("operation") == "delete":
        yield Deletion(post_id=address)
        return
    record, seen_at = part(commit, "record"), witnessed_at(event)
    if seen_at is None:
        raise BadRecordError("the event has no usable time")
    if commit["collection"] == POST:
        yield from read_post(address, record, seen_at, commit.get("operation") == "update")
    else:
        original = id_of(part(record, "subject").get("uri")) or ""
        yield Repost(address, original, _posted_at(record, seen_at), id_of(body.get("did")))


def _body(event: JsonObject) -> JsonObject:
    return part(event, "payload") or event


def _commit(event: JsonObject) -> JsonObject:
    return part(event, "payload") or part(event, "commit")


def _address(event: JsonObject) -> str | None:
    commit = _commit(event)
    parts = [_body(event).get("did"), commit.get("collection"), commit.get("rkey")]
    usable = all(each and isinstance(each, str) for each in parts)
    return f"at://{'/'.join(map(str, parts))}" if usable else None


def _posted_at(record: JsonObject, seen_at: datetime) -> datetime:
    """Return the time that the author's app claimed, but no later than the record was seen."""
    return min(iso_time(record.get("createdAt")) or seen_at, seen_at)


def _with_whole_links(record: JsonObject) -> str:
    """Return the text with whole links. A short one, "example.org/a...", would read as words."""
    if (text := text_of(record.get("text"))) is None:
        raise BadRecordError("the post has no text")
    spans = []
    for facet in items(record, "facets"):
        start, end = (count_of(part(facet, "index").get(key)) for key in ("byteStart", "byteEnd"))
        for feature in items(facet, "features"):
            if start is not None and end and isinstance(link := feature.get("uri"), str):
                spans.append((start, end, storable(link)))
    content = text.encode()
    limit = len(content)
    for start, end, link in sorted(spans, reverse=True):
        shown = content[start:end].decode(errors="replace").rstrip(".…")
        # Any words can be made a link, and words that are not its address stay.
        if start < end <= limit and "." in shown and shown in link:
            content, limit = content[:start] + link.encode() + content[end:], start
    return content.decode(errors="replace")
