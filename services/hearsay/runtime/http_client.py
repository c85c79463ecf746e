"""HTTP clients whose failures never repeat an address or a header, since those can be secrets."""

import logging
from importlib.metadata import version

import httpx

from hearsay_shared.formats.fields import count_of

USER_AGENT = f"hearsay/{version('hearsay-monitor')}"
_LONGEST_RETRY_AFTER = 3_600

# It logs each request's address.
logging.getLogger("httpx").setLevel(logging.WARNING)


def open_client(base_url: str = "", timeout: float = 10, **headers: str) -> httpx.Client:
    """It follows no redirect, which could take a secret to another host."""
    headers["User-Agent"] = USER_AGENT
    return httpx.Client(base_url=base_url, timeout=timeout, headers=headers)


def describe(error: httpx.HTTPError) -> str:
    if isinstance(error, httpx.TimeoutException):
        return "no answer in time"
    if isinstance(error, httpx.ConnectError):
        return "its certificate is not trusted" if "CERTIFICATE" in str(error) else "cannot connect"
    return f"the connection broke ({type(error).__name__})"


def status_of(response: httpx.Response) -> str:
    code = response.status_code
    return f"HTTP {code} {httpx.codes.get_reason_phrase(code)}".strip()


def retry_after(response: httpx.Response) -> int:
    """Seconds, or 0 if the answer doesn't say."""
    return min(count_of(response.headers.get("retry-after")) or 0, _LONGEST_RETRY_AFTER)
