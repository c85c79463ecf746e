"""Bluesky's public API, which needs no account."""

import logging
import time
from collections.abc import Sequence

import httpx
from cachetools import TTLCache
from msgspec.structs import replace

from hearsay.runtime import http_client
from hearsay_shared.errors import BadRecordError
from hearsay_shared.formats.bluesky import read_profile
from hearsay_shared.formats.fields import JsonObject, Parsed, items, parse_object
from hearsay_shared.posts import Author, Post

log = logging.getLogger(__name__)

PROFILES_AT_ONCE = 25
_CACHED_PROFILES = 100_000
_PROFILE_SECONDS = 6 * 3_600
_PAUSE_SECONDS = 30


class BlueskyError(Exception):
    def __init__(self, cause: str, status: int | None = None, retry_after: int = 0) -> None:
        super().__init__(cause)
        self.status, self.retry_after = status, retry_after


class BlueskyApi:
    def __init__(self, url: str, timeout: float) -> None:
        self._client = http_client.open_client(url, timeout)
        self._profiles: TTLCache[str, Author] = TTLCache(_CACHED_PROFILES, _PROFILE_SECONDS)
        self._paused_until = 0.0

    def call(self, method: str, **parameters: str | int | list[str]) -> JsonObject:
        try:
            response = self._client.get(f"/xrpc/{method}", params=parameters)
            if not response.is_success:
                status, wait = response.status_code, http_client.retry_after(response)
                raise BlueskyError(http_client.status_of(response), status, wait)
            return parse_object(response.content)
        except httpx.HTTPError as error:
            raise BlueskyError(http_client.describe(error)) from None
        except BadRecordError as error:
            raise BlueskyError(f"its answer is {error}") from None

    def with_profiles(self, found: Sequence[Parsed]) -> list[Parsed]:
        """An alert doesn't wait for a profile service that is down: the model can do without."""
        authors = {each.author.id for each in found if isinstance(each, Post)}
        unknown = sorted(each for each in authors if each and each not in self._profiles)
        for start in range(0, len(unknown), PROFILES_AT_ONCE):
            if time.monotonic() >= self._paused_until:
                self._fetch(unknown[start : start + PROFILES_AT_ONCE])
        return [
            replace(each, author=self._profiles.get(each.author.id or "", each.author))
            if isinstance(each, Post)
            else each
            for each in found
        ]

    def close(self) -> None:
        self._client.close()

    def _fetch(self, ids: list[str]) -> None:
        try:
            answer = self.call("app.bsky.actor.getProfiles", actors=ids)
            profiles = {each.id: each for each in map(read_profile, items(answer, "profiles"))}
        except (BlueskyError, BadRecordError) as error:
            log.warning("Going on without profiles from Bluesky: %s", error)
            if isinstance(error, BlueskyError) and error.status != httpx.codes.BAD_REQUEST:
                self._paused_until = time.monotonic() + max(error.retry_after, _PAUSE_SECONDS)
            return
        # The answer leaves out an account that is gone. Asking again would not bring it back.
        self._profiles.update({each: profiles.get(each, Author(each)) for each in ids})
