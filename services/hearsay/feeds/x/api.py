"""A client for X's API. tweepy has X's host in its code, so it cannot be tested on loopback."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import TypeVar
from urllib.parse import quote

import httpx

from hearsay.runtime.http_client import LONGEST_RETRY_AFTER, HttpClient, RequestError, status_of
from hearsay.settings import Settings
from hearsay_shared.errors import BadRecordError, HearsayError
from hearsay_shared.formats.fields import JsonObject, count_of, id_of, items, parse_object, part

T = TypeVar("T")

SEARCHABLE = timedelta(days=7) - timedelta(minutes=10)
"""How far back a search may start, less a margin for its later pages."""
SILENCE_SECONDS = 25.0
"""The stream's timeout. Its keep-alive comes every 20 s, and often a little late."""

_STREAM = "/2/tweets/search/stream"
_RULES = f"{_STREAM}/rules"
_JOBS = "/2/compliance/jobs"
_SMALLEST_PAGE, _LARGEST_PAGE = 10, 100
_LONGEST_LINE = 16_000_000
_FIELDS = {
    "expansions": "author_id,referenced_tweets.id,referenced_tweets.id.author_id",
    "tweet.fields": "author_id,conversation_id,created_at,note_tweet,referenced_tweets",
    "user.fields": "created_at,description,location,public_metrics,verified,verified_type",
}
_RENAMED_FIELDS = {
    "expansions": "author_id,referenced_posts",
    "post.fields": "conversation_id,created_at,note_post",
    "user.fields": _FIELDS["user.fields"],
}
_OLD_NAME = re.compile(r"tweet\.fields|referenced_tweets|note_tweet")


def require_token(settings: Settings) -> str:
    if not settings.x_token:
        raise HearsayError("X needs HEARSAY_X_TOKEN, the bearer token of an app with API access")
    return settings.x_token.get_secret_value()


def is_refusal(error: RequestError) -> bool:
    """Say whether waiting will not help: a bad token or request, no credit, or no access."""
    return error.status is not None and error.status < 500 and error.status not in (408, 409, 429)


def describe_failure(error: RequestError) -> str:
    if error.status == 401:
        return f"X refused HEARSAY_X_TOKEN: {error}"
    return f"{'X refused' if error.status else 'cannot reach X'}: {error}"


def next_token(page: JsonObject) -> str | None:
    return id_of(part(page, "meta").get("next_token"))


class XApi(HttpClient):
    """The requests that Hearsay makes to X. Each raises RequestError if it fails."""

    def __init__(self, settings: Settings) -> None:
        self._token = require_token(settings)
        super().__init__(settings.x_api_url, 15, Authorization=f"Bearer {self._token}")
        self._renamed_endpoints: set[str] = set()

    def tweet(self, tweet_id: str) -> JsonObject:
        path = f"/2/tweets/{tweet_id}"
        return self._with_fields("tweet", lambda fields: self.call("GET", path, params=fields))

    def search(
        self, query: str, allowance: Callable[[], int], **span: datetime
    ) -> Iterator[JsonObject]:
        """Yield pages, newest first, while `allowance` says that posts may still be fetched."""
        times = {name: f"{each.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" for name, each in span.items()}

        def fetch(position: JsonObject) -> JsonObject:
            size = min(max(allowance(), _SMALLEST_PAGE), _LARGEST_PAGE)
            asked = {"query": query, "max_results": size, **times, **position}
            return self._with_fields(
                "search",
                lambda fields: self.call("GET", "/2/tweets/search/recent", params=asked | fields),
            )

        return _pages(fetch, "next_token", lambda: allowance() > 0)

    def rules(self) -> list[JsonObject]:
        pages = _pages(lambda at: self.call("GET", _RULES, params=at), "pagination_token")
        return [rule for page in pages for rule in items(page, "data")]

    def change_rules(self, change: JsonObject) -> JsonObject:
        return self.call("POST", _RULES, json=change)

    def start_compliance_job(self) -> JsonObject:
        return part(self.call("POST", _JOBS, json={"type": "tweets", "name": "hearsay"}), "data")

    def compliance_job(self, job_id: str) -> JsonObject:
        return part(self.call("GET", f"{_JOBS}/{quote(job_id, safe='')}"), "data")

    @contextmanager
    def stream(self) -> Iterator[Iterator[bytes]]:
        """Connect to the filtered stream, and yield its lines. A keep-alive is an empty line."""

        def connect(fields: JsonObject) -> httpx.Response:
            request = self.request("GET", _STREAM, params=fields, timeout=SILENCE_SECONDS)
            return opened.enter_context(request)

        with ExitStack() as opened:
            yield _lines(self._with_fields("stream", connect))

    def problem_in(self, answer: JsonObject) -> str:
        """Return X's own words on what went wrong, with the token hidden, or an empty text."""
        problem = next(iter(items(answer, "errors")), answer)
        words = (problem.get(key) for key in ("title", "detail", "details", "message"))
        text = ": ".join(dict.fromkeys(str(each) for each in words if each))
        return text.replace(self._token, "***")[:300]

    def _error_of(self, response: httpx.Response) -> RequestError:
        cause, wait = status_of(response), 0.0
        with suppress(BadRecordError):
            if (problem := self.problem_in(parse_object(response.read()))) not in cause:
                cause = f"{cause} ({problem})"
        # A 429 for a second connection names a reset time too, though that limit is not spent.
        if response.headers.get("x-rate-limit-remaining", "0") == "0":
            reset = count_of(response.headers.get("x-rate-limit-reset")) or 0
            wait = min(max(reset - time.time(), 0), LONGEST_RETRY_AFTER)
        return RequestError(cause, response.status_code, wait)

    def _with_fields(self, endpoint: str, ask: Callable[[JsonObject], T]) -> T:
        """Ask with the fields' old names, or with the new once the endpoint has refused those."""
        if endpoint not in self._renamed_endpoints:
            try:
                return ask(_FIELDS)
            except RequestError as error:
                if error.status != 400 or not _OLD_NAME.search(str(error)):
                    raise
                self._renamed_endpoints.add(endpoint)
        return ask(_RENAMED_FIELDS)


def _pages(
    fetch: Callable[[JsonObject], JsonObject],
    token_name: str,
    wanted: Callable[[], bool] = lambda: True,
) -> Iterator[JsonObject]:
    position: JsonObject = {}
    while wanted():
        yield (page := fetch(position))
        if not (token := next_token(page)):
            return
        position = {token_name: token}


def _lines(response: httpx.Response) -> Iterator[bytes]:
    """Yield whole lines. httpx's `iter_lines` would also split at a U+2028 inside a post."""
    rest = b""
    for chunk in response.iter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line.strip() for line in lines)
        if len(rest) > _LONGEST_LINE:
            raise RequestError("a line of the stream has no end")
