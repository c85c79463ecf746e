"""A client for Bluesky's public API, which needs no account."""

import logging
import time
from collections.abc import Sequence

from cachetools import TTLCache
from more_itertools import chunked
from msgspec.structs import replace

from hearsay.runtime.http_client import HttpClient, RequestError
from hearsay_shared.errors import BadRecordError
from hearsay_shared.formats.bluesky import read_profile
from hearsay_shared.formats.fields import JsonObject, Parsed, items
from hearsay_shared.posts import Author, Post

log = logging.getLogger(__name__)

PROFILES_AT_ONCE = 25
_CACHED_PROFILES = 100_000
_PROFILE_SECONDS = 6 * 3_600
_PAUSE_SECONDS = 30


class BlueskyApi(HttpClient):
    """The requests that Hearsay makes to Bluesky, with a cache of profiles."""

    def __init__(self, url: str, timeout: float) -> None:
        super().__init__(url, timeout)
        self._profiles: TTLCache[str, Author] = TTLCache(_CACHED_PROFILES, _PROFILE_SECONDS)
        self._paused_until = 0.0

    def query(self, method: str, **parameters: str | int | list[str]) -> JsonObject:
        return self.call("GET", f"/xrpc/{method}", params=parameters)

    def with_profiles(self, parsed: Sequence[Parsed]) -> list[Parsed]:
        """Fill in the authors' profiles. In an outage, leave them out: the model can do without."""
        authors = {each.author.id for each in parsed if isinstance(each, Post)}
        unknown = sorted(each for each in authors if each and each not in self._profiles)
        for ids in chunked(unknown, PROFILES_AT_ONCE):
            if time.monotonic() >= self._paused_until:
                self._fetch_profiles(ids)
        return [
            replace(each, author=self._profiles.get(each.author.id or "", each.author))
            if isinstance(each, Post)
            else each
            for each in parsed
        ]

    def _fetch_profiles(self, ids: list[str]) -> None:
        try:
            answer = self.query("app.bsky.actor.getProfiles", actors=ids)
            profiles = {each.id: each for each in map(read_profile, items(answer, "profiles"))}
        except (RequestError, BadRecordError) as error:
            log.warning("Going on without profiles from Bluesky: %s", error)
            if isinstance(error, RequestError) and error.status != 400:
                self._paused_until = time.monotonic() + max(error.retry_after, _PAUSE_SECONDS)
            return
        # The answer leaves out an account that is gone. Asking again would not bring it back.
        self._profiles.update({each: profiles.get(each, Author(each)) for each in ids})
