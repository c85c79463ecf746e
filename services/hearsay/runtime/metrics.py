"""What this process has done lately, for Prometheus, for its health check and for Postgres."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import Counter, Gauge, Histogram, MetricsHandler

from hearsay.settings import Settings
from hearsay_shared.errors import HearsayError

STUCK_SECONDS = 60

_HANDLED = Counter("hearsay_handled", "Messages that a stage has handled.", ["stage"])
_CPU = Counter("hearsay_cpu_seconds", "Processor time that a stage has used.", ["stage"])
_LATENCY = Histogram(
    "hearsay_score_latency_seconds",
    "From the aggregator to a stored score.",
    buckets=(0.1, 0.25, 0.5, 1, 2, 5, 15, 60),
)
LAG = Gauge("hearsay_lag", "Messages that wait in a stage's topic.", ["stage"])
DEAD_LETTERS = Counter("hearsay_dead_letters", "Records that were refused.", ["stage"])
DELIVERIES = Counter("hearsay_deliveries", "Attempts to send a message.", ["channel", "outcome"])


@dataclass
class Sample:
    handled: int = 0
    cpu_seconds: float = 0
    lag: int | None = None
    latency_sum: float | None = None
    latency_max: float | None = None


_lock = threading.Lock()
_samples: defaultdict[str, Sample] = defaultdict(Sample)
_ticked_at = float("-inf")


def tick() -> None:
    """The main loop has come around."""
    global _ticked_at
    _ticked_at = time.monotonic()


def count(stage: str, handled: int, latencies: Sequence[float] = ()) -> None:
    _HANDLED.labels(stage).inc(handled)
    for seconds in latencies:
        _LATENCY.observe(seconds)
    with _lock:
        sample = _samples[stage]
        sample.handled += handled
        if latencies:
            sample.latency_sum = (sample.latency_sum or 0) + sum(latencies)
            sample.latency_max = max(sample.latency_max or 0, *latencies)


def spend(stage: str, cpu_seconds: float) -> None:
    _CPU.labels(stage).inc(cpu_seconds)
    with _lock:
        _samples[stage].cpu_seconds += cpu_seconds


@contextmanager
def working(stage: str) -> Iterator[None]:
    """Count this process's processor time, in all its threads, as the stage's."""
    started = time.process_time()
    yield
    spend(stage, time.process_time() - started)


def take_samples() -> defaultdict[str, Sample]:
    """By stage, what was counted since the last call."""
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
