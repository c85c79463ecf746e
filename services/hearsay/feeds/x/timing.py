"""How long the X watcher waits, and for what."""

from dataclasses import dataclass

from hearsay.feeds.x.api import XError


@dataclass(frozen=True)
class Timing:
    """In seconds. The first three are where X's docs have each kind of back-off start."""

    network: float = 0.25
    http: float = 5
    rate_limit: float = 60
    overlap: float = 15
    """A post can take this long to reach the stream, so a gap starts as much earlier."""
    search_delay: float = 15
    """A search must end at least 10 s ago."""
    rules: float = 20
    """Between changes to the rules, whose number X limits."""
    compliance: float = 30
    """Between looks at the compliance job."""
    compliance_retry: float = 900
    """After a job has failed. X allows one at a time, and a new one keeps its place this long."""


class Backoff:
    def __init__(self, pace: Timing) -> None:
        self._pace = pace
        self.reset()

    def reset(self) -> None:
        self._network = self._http = self._rate_limit = 0.0

    def after(self, error: XError) -> float:
        """Network errors add steps up to 16 s. HTTP errors double to 320 s, and 429s to 960 s."""
        pace = self._pace
        if error.status is None:
            self._network = min(self._network + pace.network, 64 * pace.network)
            return self._network
        if error.status == 429:
            self._rate_limit = min(2 * self._rate_limit or pace.rate_limit, 16 * pace.rate_limit)
            return max(self._rate_limit, error.reset_in)
        self._http = min(2 * self._http or pace.http, 64 * pace.http)
        return self._http
