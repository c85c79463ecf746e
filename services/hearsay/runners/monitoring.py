"""What a running process records about itself in Postgres: its signs of life and its metrics."""

import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

from hearsay.runtime import metrics
from hearsay.runtime.background import Background
from hearsay.stages.names import Stage
from hearsay.store.database import Database
from hearsay.store.operations import workers
from hearsay.store.operations.workers import SAMPLE_SECONDS, Worker

_HEARTBEAT_SECONDS = 2


def heartbeat(
    database: Database,
    stop: threading.Event,
    stage: str,
    topic_prefix: str,
    model_version: str | None = None,
) -> AbstractContextManager[Background]:
    """Show that a worker lives while the block runs, so that a feed knows its posts are seen to."""
    worker = Worker(uuid.uuid4().hex, stage, topic_prefix, model_version)

    def beat() -> None:
        database.run(workers.record_heartbeat, worker)

    def leave() -> None:
        database.run(workers.mark_stopped, worker)

    beat()
    return _every(_HEARTBEAT_SECONDS, beat, leave, stop)


def sampling(
    database: Database,
    stop: threading.Event | None = None,
    lags: Callable[[], Mapping[Stage, int]] = dict,
) -> AbstractContextManager[Background]:
    """Save each stage's rate, lag and latency for Grafana while the block runs.

    Every Kafka worker measures every stage's lag, so that a dead one's is seen to grow.
    """

    def save() -> None:
        samples = metrics.take_samples()
        for stage, lag in lags().items():
            samples[stage].lag = lag
            metrics.LAG.labels(stage).set(lag)
        database.run(workers.save_samples, samples)

    metrics.take_samples()
    return _every(SAMPLE_SECONDS / 3, save, save, stop)


@contextmanager
def _every(
    seconds: float, step: Callable[[], None], last: Callable[[], None], stop: threading.Event | None
) -> Iterator[Background]:
    """Repeat `step` and end with `last`. A failure sets `stop`, and is raised after the block."""

    def loop() -> None:
        while not background.stopped.wait(seconds):
            step()
        last()

    with Background(stop) as background:
        background.start(loop)
        yield background
