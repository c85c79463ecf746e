"""A worker's sign of life, by which a source knows that its posts will be seen to."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from hearsay.runtime.background import Background
from hearsay.store.database import Database
from hearsay.store.operations.workers import Worker, mark_stopped, record_heartbeat

_HEARTBEAT_SECONDS = 2


@contextmanager
def heartbeat(
    database: Database,
    stop: threading.Event,
    stage: str,
    topic_prefix: str,
    model_version: str | None = None,
) -> Iterator[None]:
    """Beat while the block runs. A failure sets `stop`, and is raised at the block's end."""
    worker = Worker(uuid.uuid4().hex, stage, topic_prefix, model_version)

    def beat() -> None:
        while not background.stopped.wait(_HEARTBEAT_SECONDS):
            database.run(record_heartbeat, worker)
        database.run(mark_stopped, worker)

    database.run(record_heartbeat, worker)
    with Background(stop) as background:
        background.start(beat)
        yield
