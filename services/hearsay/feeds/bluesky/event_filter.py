"""The choice of the events to keep. Jetstream sends those of the whole network."""

from collections.abc import Iterator, Sequence

from cachetools import LRUCache

from hearsay.feeds.keywords import KeywordMatcher
from hearsay.store.database import Database
from hearsay.store.feeds.feed_state import known_among
from hearsay_shared.changes import AccountStatus, Deletion, Repost
from hearsay_shared.errors import DeadLetter
from hearsay_shared.formats.fields import Parsed
from hearsay_shared.posts import Post

_RECENT_IDS = 200_000

Event = Sequence[Parsed]
"""What one event says. A quote is a post and a repost, which are kept or dropped together."""


class EventFilter:
    """A filter for posts with a keyword, and whatever answers, reposts, edits or removes one."""

    def __init__(self, database: Database, matcher: KeywordMatcher) -> None:
        self._database, self._matcher = database, matcher
        # What was kept lately can still be on its way to the database.
        self._recent: LRUCache[str, bool] = LRUCache(_RECENT_IDS)

    def select(self, events: Sequence[Event]) -> list[Parsed]:
        related = [{key for each in event for key in _related_ids(each)} for event in events]
        stored = self._database.run(known_among, set().union(*related)) if any(related) else set()
        kept: list[Parsed] = []
        for event, ids in zip(events, related, strict=True):
            is_known = any(key in stored or key in self._recent for key in ids)
            if is_known or any(map(self._matches, event)):
                kept += event
                self._recent.update((key, True) for each in event for key in _own_ids(each))
        return kept

    def _matches(self, parsed: Parsed) -> bool:
        if isinstance(parsed, DeadLetter):
            return not parsed.post_id or self._matcher.finds(
                parsed.payload.decode(errors="replace")
            )
        return isinstance(parsed, Post) and self._matcher.finds(parsed.text)


def _related_ids(parsed: Parsed) -> Iterator[str]:
    """Yield the ids that a change refers to. The change is kept if one of them is known."""
    match parsed:
        case Post():
            yield from (parsed.id, parsed.thread_id)
        case Repost():
            yield parsed.original_id
        case Deletion():
            yield parsed.name
        case AccountStatus():
            yield parsed.author_id


def _own_ids(parsed: Parsed) -> Iterator[str]:
    match parsed:
        case Post():
            yield from filter(None, (parsed.id, parsed.author.id))
        case Repost():
            yield from filter(None, (parsed.id, parsed.author_id))
