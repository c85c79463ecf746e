"""The counts of what this process has done, for Prometheus, its health check and Postgres."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import Counter, Gauge, Histogram, MetricsHandler

from hearsay.settings import Settings
from hearsay_shared.errors import HearsayError

STUCK_SECONDS = 60

_HANDLED = Counter("hearsay_handled", "Records that a stage has handled.", ["stage"])
_CPU = Counter("hearsay_cpu_seconds", "Processor time that a stage has used.", ["stage"])
_LATENCY = Histogram(
    "hearsay_score_latency_seconds",
    "Seconds from the aggregator to a stored score.",
    buckets=(0.1, 0.25, 0.5, 1, 2, 5, 15, 60),
)
LAG = Gauge("hearsay_lag", "Records that wait in a stage's topic.", ["stage"])
_DEAD_LETTERS = Counter("hearsay_dead_letters", "Records that were refused.", ["stage"])
DELIVERIES = Counter("hearsay_deliveries", "Attempts to send a message.", ["channel", "outcome"])


@dataclass
class Sample:
    """What a stage did in some stretch of time."""

    handled: int = 0
    cpu_seconds: float = 0
    dead_letters: int = 0
    latencies: list[float] = field(default_factory=list)
    lag: int | None = None


_lock = threading.Lock()
_samples: defaultdict[str, Sample] = defaultdict(Sample)
_ticked_at = float("-inf")


def tick() -> None:
    """Tell the health check that the main loop still runs."""
    global _ticked_at
    _ticked_at = time.monotonic()


def add(stage: str, sample: Sample) -> None:
    """Count some work, for Prometheus at once and for the next `take_samples`."""
    _HANDLED.labels(stage).inc(sample.handled)
    _CPU.labels(stage).inc(sample.cpu_seconds)
    _DEAD_LETTERS.labels(stage).inc(sample.dead_letters)
    for seconds in sample.latencies:
        _LATENCY.observe(seconds)
    with _lock:
        total = _samples[stage]
        total.handled += sample.handled
        total.cpu_seconds += sample.cpu_seconds
        total.dead_letters += sample.dead_letters
        total.latencies += sample.latencies


@contextmanager
def working(stage: str, handled: int = 0) -> Iterator[Sample]:
    """Credit the stage with `handled` records, and the whole process's CPU time in the block."""
    started = time.process_time()
    yield (sample := Sample(handled))
    sample.cpu_seconds = time.process_time() - started
    add(stage, sample)


def take_samples() -> defaultdict[str, Sample]:
    """Return what each stage has done since the last call."""
    global _samples
    with _lock:
        taken, _samples = _samples, defaultdict(Sample)
    return taken


class _Handler(MetricsHandler):
    timeout = 10

    def do_GET(self) -> None:  # noqa: N802
        if self.path.partition("?")[0] == "/metrics":
            super().do_GET()
        elif self.path != "/health":
            self.send_error(HTTPStatus.NOT_FOUND)
        elif time.monotonic() > _ticked_at + STUCK_SECONDS:
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, "Starting, or waiting for a service")
        else:
            self.send_response(HTTPStatus.OK)
            self.end_headers()
            self.wfile.write(b"ok\n")


@contextmanager
def serving(settings: Settings) -> Iterator[None]:
    """Serve `/health` and `/metrics`, if the settings name a port."""
    if settings.metrics_port is None:
        yield
        return
    try:
        server = ThreadingHTTPServer((settings.metrics_host, settings.metrics_port), _Handler)
    except OSError as error:
        raise HearsayError(f"cannot listen on HEARSAY_METRICS_PORT: {error.strerror}") from error
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
