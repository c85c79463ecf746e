"""The grouping of newly alerting threads into claims."""

import time
from collections.abc import Collection, Sequence
from itertools import groupby

from cachetools import LRUCache
from more_itertools import chunked

from hearsay.store.claims import tracking
from hearsay.store.claims.tracking import Membership, Ungrouped
from hearsay.store.database import Connection
from hearsay_model.matching.index import HORIZON, ClaimIndex, Wording
from hearsay_shared.threads import CHARACTERS_READ

MOST_NEIGHBORS = 3_000
MOST_SECONDS = 2.0
"""Grouping pauses after this long, since Postgres ends a transaction that idles for 15 s."""


class Grouper:
    """The part of the tracker that puts threads into claims. It caches their sources' wording."""

    def __init__(self) -> None:
        self._wordings: LRUCache[tuple[str, bool], Wording] = LRUCache(3 * MOST_NEIGHBORS)

    def group(self, connection: Connection, thread_ids: Collection[str]) -> set[str]:
        """Put each thread that lacks a claim into an old or a new one, in order of time.

        Return the threads for which no time was left. At least one is always grouped.
        """
        ungrouped = tracking.load_ungrouped(connection, thread_ids)
        left, deadline = {each.thread_id for each in ungrouped}, time.monotonic() + MOST_SECONDS
        for _, new in groupby(ungrouped, lambda each: (each.live, each.seen_at.date())):
            left.difference_update(self._group(connection, list(new)))
            if time.monotonic() > deadline:
                break
        return left

    def _group(self, connection: Connection, new: Sequence[Ungrouped]) -> list[str]:
        """Group one day's threads until the time is up, and return those that were handled."""
        near = tracking.load_neighbors(connection, new, HORIZON, MOST_NEIGHBORS)
        thread_ids = [each.thread_id for each in near] + [each.thread_id for each in new]
        wordings = self._load(connection, thread_ids, new[0].live)
        places = {key: place for place, key in enumerate(wordings)}
        index = ClaimIndex(list(wordings.values()))
        for key, claim_id, judged, inherited in near:
            if key in places:  # A thread that was deleted just now has no wording.
                index.settle(places[key], claim_id, judged, inherited)
        done, assigned, deadline = [], [], time.monotonic() + MOST_SECONDS
        for each in new:
            if (place := places.get(each.thread_id)) is not None:
                match = index.find_claim(place)
                claim_id, inherits = match or (tracking.open_claim(connection, each.live), False)
                index.settle(place, claim_id, inherits, inherits)
                assigned.append(Membership(each.thread_id, claim_id, inherits, inherits))
            done.append(each.thread_id)
            if time.monotonic() > deadline:
                break
        tracking.assign_claims(connection, assigned)
        return done

    def _load(
        self, connection: Connection, thread_ids: Sequence[str], live: bool
    ) -> dict[str, Wording]:
        wordings = {
            key: self._wordings[key, live] for key in thread_ids if (key, live) in self._wordings
        }
        missing = [key for key in thread_ids if key not in wordings]
        for some in chunked(missing, 250):  # Each query shows Postgres that we are not frozen.
            for key, source in tracking.load_sources(connection, some, CHARACTERS_READ).items():
                wordings[key] = self._wordings[key, live] = Wording.of(*source)
        return wordings
