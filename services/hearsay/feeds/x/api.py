"""Requests to X. tweepy fixes the host in its code, so it could not be tested against ours."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import httpx

from hearsay.runtime import http_client
from hearsay.settings import Settings
from hearsay_shared.errors import BadRecordError, HearsayError
from hearsay_shared.formats.fields import JsonObject, count_of, items, parse_object, part

SEARCHABLE = timedelta(days=7) - timedelta(minutes=10)
"""How far back a search may start, less a margin for its later pages."""
SEARCH_PAGE = range(10, 101)
SILENCE_SECONDS = 25.0
"""The keep-alive comes every 20 s, and often a little late."""

_STREAM = "/2/tweets/search/stream"
_LONGEST_LINE = 16_000_000
_JOBS = "/2/compliance/jobs"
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
"""X is renaming these. A request that it refuses for the old names is repeated with the new."""
_OLD_NAME = re.compile(r"tweet\.fields|referenced_tweets|note_tweet")


class XError(Exception):
    """`status` is None if the network failed."""

    def __init__(self, cause: str, status: int | None = None, reset_in: float = 0) -> None:
        super().__init__(cause)
        self.status, self.reset_in = status, reset_in

    @property
    def is_refusal(self) -> bool:
        """Whether waiting will not help: a bad token or request, no credit, or no access."""
        return self.status is not None and self.status < 500 and self.status not in (408, 409, 429)

    @property
    def explained(self) -> str:
        if self.status == 401:
            return f"X refused HEARSAY_X_TOKEN: {self}"
        return f"{'X refused' if self.status else 'cannot reach X'}: {self}"


def require_token(settings: Settings) -> str:
    if not settings.x_token:
        raise HearsayError("X needs HEARSAY_X_TOKEN, the bearer token of an app with API access")
    return settings.x_token.get_secret_value()


class XApi:
    def __init__(self, settings: Settings) -> None:
        self._token = require_token(settings)
        self._client = http_client.open_client(
            settings.x_api_url, Authorization=f"Bearer {self._token}"
        )
        self._renamed: set[str] = set()
        """The kinds of request for which X has refused the old names."""

    def tweet(self, tweet_id: str) -> JsonObject:
        return self._read("tweet", f"/2/tweets/{tweet_id}", {})

    def search(
        self,
        query: str,
        size: int,
        page: str | None,
        span: tuple[datetime, datetime] | None = None,
    ) -> JsonObject:
        """One page, newest first."""
        parameters = {"query": query, "max_results": str(_fit(size))}
        for name, moment in zip(("start_time", "end_time"), span or (), strict=False):
            parameters[name] = f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        if page:
            parameters["next_token"] = page
        return self._read("search", "/2/tweets/search/recent", parameters)

    def rules(self, page: str | None) -> JsonObject:
        return self._call("GET", f"{_STREAM}/rules", {"pagination_token": page} if page else {})

    def change_rules(self, change: JsonObject) -> JsonObject:
        return self._call("POST", f"{_STREAM}/rules", {}, change)

    def start_compliance_job(self) -> JsonObject:
        return part(self._call("POST", _JOBS, {}, {"type": "tweets", "name": "hearsay"}), "data")

    def compliance_job(self, job_id: str) -> JsonObject:
        return part(self._call("GET", f"{_JOBS}/{quote(job_id, safe='')}", {}), "data")

    @contextmanager
    def stream(self) -> Iterator[Iterator[bytes]]:
        """Its whole lines. A keep-alive is an empty one."""
        with self._request_posts("stream", _STREAM, {}, SILENCE_SECONDS) as response:
            yield _lines(response)

    def problem_in(self, answer: JsonObject) -> str:
        """X's own words on what went wrong, or nothing."""
        problem = next(iter(items(answer, "errors")), answer)
        words = (problem.get(key) for key in ("title", "detail", "details", "message"))
        text = ": ".join(dict.fromkeys(str(each) for each in words if each))
        return text.replace(self._token, "***")[:300]

    def close(self) -> None:
        self._client.close()

    def _call(
        self, method: str, path: str, parameters: Mapping[str, str], body: JsonObject | None = None
    ) -> JsonObject:
        with self._request(method, path, parameters, body) as response:
            return _answer(response)

    def _read(self, kind: str, path: str, parameters: Mapping[str, str]) -> JsonObject:
        with self._request_posts(kind, path, parameters) as response:
            return _answer(response)

    @contextmanager
    def _request_posts(
        self, kind: str, path: str, parameters: Mapping[str, str], timeout: float = 15
    ) -> Iterator[httpx.Response]:
        def ask() -> httpx.Response:
            fields = _RENAMED_FIELDS if kind in self._renamed else _FIELDS
            request = self._request("GET", path, {**parameters, **fields}, timeout=timeout)
            return opened.enter_context(request)

        with ExitStack() as opened:
            try:
                response = ask()
            except XError as error:
                if error.status != 400 or not _OLD_NAME.search(str(error)):
                    raise
                self._renamed.add(kind)
                response = ask()
            yield response

    @contextmanager
    def _request(
        self,
        method: str,
        path: str,
        parameters: Mapping[str, str],
        body: JsonObject | None = None,
        timeout: float = 15,
    ) -> Iterator[httpx.Response]:
        try:
            with self._client.stream(
                method, path, params=parameters, json=body, timeout=timeout
            ) as response:
                if not response.is_success:
                    raise self._error(response)
                yield response
        except httpx.HTTPError as error:
            raise XError(http_client.describe(error)) from None

    def _error(self, response: httpx.Response) -> XError:
        cause, reset_in = http_client.status_of(response), 0.0
        with suppress(BadRecordError):
            if (problem := self.problem_in(parse_object(response.read()))) not in cause:
                cause = f"{cause} ({problem})"
        # The header is there on any 429, but a second connection's is no matter of that limit.
        if response.headers.get("x-rate-limit-remaining", "0") == "0":
            reset = count_of(response.headers.get("x-rate-limit-reset")) or 0
            reset_in = min(max(reset - time.time(), 0), 3_600)
        return XError(cause, response.status_code, reset_in)


def _answer(response: httpx.Response) -> JsonObject:
    try:
        return parse_object(response.read())
    except BadRecordError as error:
        raise XError(f"its answer is {error}") from None


def _fit(size: int) -> int:
    return min(max(size, SEARCH_PAGE[0]), SEARCH_PAGE[-1])


def _lines(response: httpx.Response) -> Iterator[bytes]:
    """httpx's own `iter_lines` would also split at a U+2028 inside a post."""
    rest = b""
    for chunk in response.iter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line.strip() for line in lines)
        if len(rest) > _LONGEST_LINE:
            raise XError("a line of the stream has no end")
