"""A worker's sign of life, by which a source knows that its posts will be seen to."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from hearsay.stages.names import Stage
from hearsay.store.database import Database
from hearsay.store.workers import Worker, mark_stopped, record_heartbeat

_HEARTBEAT_SECONDS = 2


@contextmanager
def heartbeat(
    database: Database, stage: Stage, topic_prefix: str, model_version: str | None = None
) -> Iterator[None]:
    worker = Worker(uuid.uuid4().hex, stage, topic_prefix, model_version)
    stopped = threading.Event()

    def beat() -> None:
        while not stopped.wait(_HEARTBEAT_SECONDS):
            database.run(record_heartbeat, worker)
        database.run(mark_stopped, worker)

    database.run(record_heartbeat, worker)
    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(_HEARTBEAT_SECONDS)  # An outage of the database must not hold up the exit.
