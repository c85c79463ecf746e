"""Keep each stage's rate, lag and latency in Postgres, where Grafana reads them."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from hearsay.runtime import metrics
from hearsay.runtime.background import Background
from hearsay.stages.names import Stage
from hearsay.store.database import Database
from hearsay.store.operations.workers import SAMPLE_SECONDS, save_samples


@contextmanager
def sampling(
    database: Database,
    stop: threading.Event | None = None,
    lags: Callable[[], Mapping[Stage, int]] | None = None,
) -> Iterator[Background]:
    """Save samples while the block runs. A failure sets `stop`, and is raised at the block's end.

    Every Kafka worker measures every stage's lag, so that a dead one's is seen to grow.
    """

    def save() -> None:
        samples = metrics.take_samples()
        for stage, lag in (lags() if lags else {}).items():
            samples[stage].lag = lag
            metrics.LAG.labels(stage).set(lag)
        database.run(save_samples, samples)

    def keep_saving() -> None:
        while not background.stopped.wait(SAMPLE_SECONDS / 3):
            save()
        save()

    metrics.take_samples()
    with Background(stop) as background:
        background.start(keep_saving)
        yield background
