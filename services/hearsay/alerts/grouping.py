"""Put new alerts into claims."""

from collections.abc import Collection, Sequence
from itertools import groupby

from cachetools import LRUCache

from hearsay.store import claims
from hearsay.store.claims import Membership, Ungrouped
from hearsay.store.database import Connection
from hearsay_model.claims import HORIZON, Gist, Neighborhood
from hearsay_shared.threads import CHARACTERS_READ

MOST_NEIGHBORS = 3_000


class Grouper:
    def __init__(self) -> None:
        self._gists: LRUCache[str, Gist] = LRUCache(3 * MOST_NEIGHBORS)

    def group(self, connection: Connection, thread_ids: Collection[str]) -> None:
        """Those of the threads that have no claim join one or start one, in posting order."""
        ungrouped = claims.load_ungrouped(connection, thread_ids)
        for _, new in groupby(ungrouped, lambda each: (each.live, each.posted_at.date())):
            self._group(connection, list(new))

    def _group(self, connection: Connection, new: Sequence[Ungrouped]) -> None:
        near = claims.load_neighbors(connection, new, HORIZON, MOST_NEIGHBORS)
        gists = self._load(connection, [n.thread_id for n in near] + [n.thread_id for n in new])
        if not gists:
            return
        places = {key: place for place, key in enumerate(gists)}
        neighborhood = Neighborhood(list(gists.values()))
        for key, claim_id, judged, inherited in near:
            if key in places:  # Unless it was deleted just now.
                neighborhood.settle(places[key], claim_id, judged, inherited)
        assigned = []
        for each in new:
            if (place := places.get(each.thread_id)) is not None:
                match = neighborhood.find_claim(place)
                claim_id, inherits = match or (claims.open_claim(connection, each.live), False)
                neighborhood.settle(place, claim_id, inherits, inherits)
                assigned.append(Membership(each.thread_id, claim_id, inherits, inherits))
        claims.assign_claims(connection, assigned)

    def _load(self, connection: Connection, thread_ids: Sequence[str]) -> dict[str, Gist]:
        gists = {key: self._gists[key] for key in thread_ids if key in self._gists}
        missing = [key for key in thread_ids if key not in gists]
        for key, source in claims.load_sources(connection, missing, CHARACTERS_READ).items():
            gists[key] = self._gists[key] = Gist.of(*source)
        return gists
