"""How long the X feed waits, and for what."""

from collections import Counter
from copy import copy
from dataclasses import dataclass
from typing import cast

from tenacity import Future, RetryCallState
from tenacity.wait import wait_base, wait_exponential, wait_incrementing

from hearsay.runtime.http_client import RequestError


@dataclass(frozen=True)
class Timing:
    """The X feed's waits in seconds. The first three start the back-offs in X's docs."""

    network: float = 0.25
    http: float = 5
    rate_limit: float = 60
    overlap: float = 15
    """A post can take this long to reach the stream, so a gap starts as much earlier."""
    search_delay: float = 15
    """The wait before a gap is searched. X wants a search to end at least 10 s ago."""
    rules: float = 20
    """The wait between changes to the rules, whose number X limits."""
    compliance: float = 30
    """The wait between looks at the compliance job."""
    compliance_retry: float = 900
    """The wait after a job fails. X allows one job at a time, and an unused one lasts this long."""


class Backoff(wait_base):
    """The waits that X's docs ask for. Each kind of failure is counted by itself."""

    def __init__(self, timing: Timing) -> None:
        self._network = wait_incrementing(timing.network, timing.network, 64 * timing.network)
        self._http = wait_exponential(timing.http, 64 * timing.http)
        self._rate_limit = wait_exponential(timing.rate_limit, 16 * timing.rate_limit)
        self._failures = Counter[wait_base]()

    def reset(self) -> None:
        self._failures.clear()

    def __call__(self, retry_state: RetryCallState) -> float:
        error = cast(RequestError, cast(Future, retry_state.outcome).exception())
        wait = {None: self._network, 429: self._rate_limit}.get(error.status, self._http)
        self._failures[wait] += 1
        of_its_kind = copy(retry_state)
        of_its_kind.attempt_number = self._failures[wait]
        return max(wait(of_its_kind), error.retry_after if error.status == 429 else 0)
