"""HTTP clients whose failures never repeat an address or a header, since those can be secrets."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import httpx

from hearsay_shared.errors import BadRecordError
from hearsay_shared.formats.fields import JsonObject, count_of, parse_object

USER_AGENT = f"hearsay/{version('hearsay-monitor')}"
LONGEST_RETRY_AFTER = 3_600

# httpx logs each request's address at the INFO level.
logging.getLogger("httpx").setLevel(logging.WARNING)


class RequestError(Exception):
    """A failed request. `status` is the HTTP error, if any, and `retry_after` is in seconds."""

    def __init__(self, cause: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.status, self.retry_after = status, retry_after


class HttpClient:
    """A client that raises RequestError if the network fails or the answer is not a success."""

    def __init__(self, base_url: str = "", timeout: float = 10, **headers: str) -> None:
        headers["User-Agent"] = USER_AGENT
        # It follows no redirect, which could take a secret to another host.
        self._client = httpx.Client(base_url=base_url, timeout=timeout, headers=headers)

    @contextmanager
    def request(
        self, method: str, url: httpx.URL | str, **options: Any
    ) -> Iterator[httpx.Response]:
        """Yield the response with its body unread. The options are those of httpx."""
        try:
            with self._client.stream(method, url, **options) as response:
                if not response.is_success:
                    raise self._error_of(response)
                yield response
        except httpx.HTTPError as error:
            raise RequestError(_describe(error)) from None

    def call(self, method: str, url: str, **options: Any) -> JsonObject:
        """Make a request, and return the JSON object that answers it."""
        with self.request(method, url, **options) as response:
            try:
                return parse_object(response.read())
            except BadRecordError as error:
                raise RequestError(f"its answer is {error}") from None

    def close(self) -> None:
        self._client.close()

    def _error_of(self, response: httpx.Response) -> RequestError:
        wait = min(count_of(response.headers.get("retry-after")) or 0, LONGEST_RETRY_AFTER)
        return RequestError(status_of(response), response.status_code, wait)


def _describe(error: httpx.HTTPError) -> str:
    if isinstance(error, httpx.TimeoutException):
        return "no answer in time"
    if isinstance(error, httpx.ConnectError):
        return "its certificate is not trusted" if "CERTIFICATE" in str(error) else "cannot connect"
    return f"the connection broke ({type(error).__name__})"


def status_of(response: httpx.Response) -> str:
    code = response.status_code
    return f"HTTP {code} {httpx.codes.get_reason_phrase(code)}".strip()
