"""The fetching of one whole conversation from Bluesky."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime

from hearsay.feeds.bluesky.api import BlueskyApi
from hearsay.runtime.http_client import RequestError
from hearsay.settings import Settings
from hearsay_shared.changes import Change
from hearsay_shared.errors import HearsayError
from hearsay_shared.formats.bluesky import POST, read_post
from hearsay_shared.formats.fields import (
    JsonObject,
    Parsed,
    id_of,
    iso_time,
    items,
    part,
    read_or_refuse,
)

_DEPTH = 100
_GONE = "Bluesky has no such post, or the start of its conversation is deleted or blocked"


def fetch_conversation(settings: Settings, actor: str, key: str) -> tuple[str, list[Parsed]]:
    """Return the id of the post's thread, and all that it holds. `actor` is a handle or a DID."""
    with closing(BlueskyApi(settings.bluesky_api_url, timeout=15)) as api:
        try:
            if not actor.startswith("did:"):
                answer = api.query("com.atproto.identity.resolveHandle", handle=actor)
                actor = str(answer.get("did"))
            thread_id = f"at://{actor}/{POST}/{key}"
            view = _fetch_thread(api, thread_id)
            if root := id_of(part(view, "post", "record", "reply", "root").get("uri")):
                thread_id, view = root, _fetch_thread(api, root)
        except RequestError as error:
            if error.status in (400, 404):
                raise HearsayError(_GONE) from None
            raise HearsayError(f"cannot fetch the post from Bluesky: {error}") from None
        parsed: list[Parsed] = []
        views = [view]
        while views:
            views += items(view := views.pop(), "replies")
            if post := part(view, "post"):  # A deleted or blocked reply has no post.
                parsed += read_or_refuse(_read, post, "check")
        return thread_id, api.with_profiles(parsed)


def _fetch_thread(api: BlueskyApi, address: str) -> JsonObject:
    answer = api.query("app.bsky.feed.getPostThread", uri=address, depth=_DEPTH, parentHeight=0)
    if not part(answer, "thread", "post"):
        raise HearsayError(_GONE)
    return part(answer, "thread")


def _read(post: JsonObject) -> Iterator[Change]:
    seen_at = iso_time(post.get("indexedAt")) or datetime.now(UTC)
    return read_post(str(post.get("uri")), part(post, "record"), seen_at)
