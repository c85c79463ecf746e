"""Put new alerts into claims."""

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
    def __init__(self) -> None:
        self._gists: LRUCache[tuple[str, bool], Wording] = LRUCache(3 * MOST_NEIGHBORS)

    def group(self, connection: Connection, thread_ids: Collection[str]) -> set[str]:
        """Have those of the threads that lack a claim join one or start one, in order of time.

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
        """Return the threads that are done with."""
        near = tracking.load_neighbors(connection, new, HORIZON, MOST_NEIGHBORS)
        thread_ids = [each.thread_id for each in near] + [each.thread_id for each in new]
        gists = self._load(connection, thread_ids, new[0].live)
        places = {key: place for place, key in enumerate(gists)}
        neighborhood = ClaimIndex(list(gists.values()))
        for key, claim_id, judged, inherited in near:
            if key in places:  # Unless it was deleted just now.
                neighborhood.settle(places[key], claim_id, judged, inherited)
        done, assigned, deadline = [], [], time.monotonic() + MOST_SECONDS
        for each in new:
            if (place := places.get(each.thread_id)) is not None:
                match = neighborhood.find_claim(place)
                claim_id, inherits = match or (tracking.open_claim(connection, each.live), False)
                neighborhood.settle(place, claim_id, inherits, inherits)
                assigned.append(Membership(each.thread_id, claim_id, inherits, inherits))
            done.append(each.thread_id)
            if time.monotonic() > deadline:
                break
        tracking.assign_claims(connection, assigned)
        return done

    def _load(
        self, connection: Connection, thread_ids: Sequence[str], live: bool
    ) -> dict[str, Wording]:
        gists = {key: self._gists[key, live] for key in thread_ids if (key, live) in self._gists}
        missing = [key for key in thread_ids if key not in gists]
        for some in chunked(missing, 250):  # Each query shows Postgres that we are not frozen.
            for key, source in tracking.load_sources(connection, some, CHARACTERS_READ).items():
                gists[key] = self._gists[key, live] = Wording.of(*source)
        return gists
