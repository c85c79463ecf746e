"""Which of the whole network's events concern us."""

from collections.abc import Iterator, Sequence

from cachetools import LRUCache

from hearsay.feeds.keywords import Matcher
from hearsay.store.database import Database
from hearsay.store.feeds.feed_state import held_among
from hearsay_shared.changes import AccountStatus, Deletion, Repost
from hearsay_shared.errors import DeadLetter
from hearsay_shared.formats.fields import Parsed
from hearsay_shared.posts import Post

_RECENT_IDS = 200_000

Event = Sequence[Parsed]
"""What one event says. A quote is a post and a repost, which are kept or dropped together."""


class Selection:
    """Keeps posts with a keyword, and whatever answers, reposts, edits, hides or deletes one."""

    def __init__(self, database: Database, matcher: Matcher) -> None:
        self._database, self._matcher = database, matcher
        # What was kept lately can still be on its way to the database.
        self._recent: LRUCache[str, bool] = LRUCache(_RECENT_IDS)

    def select(self, events: Sequence[Event]) -> list[Parsed]:
        named = {name for event in events for each in event for name in _names(each)}
        stored = self._database.run(held_among, named) if named else set()
        kept: list[Parsed] = []
        for event in events:
            names = (name for each in event for name in _names(each))
            held = any(name in stored or name in self._recent for name in names)
            if held or any(map(self._matches, event)):
                kept += event
                self._recent.update((name, True) for each in event for name in _own_names(each))
        return kept

    def _matches(self, found: Parsed) -> bool:
        if isinstance(found, DeadLetter):
            return not found.post_id or self._matcher.finds(found.payload.decode(errors="replace"))
        return isinstance(found, Post) and self._matcher.finds(found.text)


def _names(found: Parsed) -> Iterator[str]:
    """The ids that make it ours, if we hold one of them."""
    match found:
        case Post():
            yield from (found.id, found.thread_id)
        case Repost():
            yield found.original_id
        case Deletion():
            yield found.name
        case AccountStatus():
            yield found.author_id


def _own_names(found: Parsed) -> Iterator[str]:
    match found:
        case Post():
            yield from filter(None, (found.id, found.author.id))
        case Repost():
            yield from filter(None, (found.id, found.author_id))
