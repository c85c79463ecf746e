"""Rows of `workers`: which Kafka workers serve this database, and with which model."""

from typing import NamedTuple

from sqlalchemy import Connection, text

SILENCE_SECONDS = 8


class Worker(NamedTuple):
    worker_id: str
    stage: str
    topic_prefix: str
    model_version: str | None


_BEAT = text("""
    INSERT INTO workers VALUES (:worker_id, :stage, :topic_prefix, :model_version, now())
    ON CONFLICT (worker_id) DO UPDATE SET seen_at = now()
""")
_LEAVE = text("DELETE FROM workers WHERE worker_id = :worker_id")
_LIVE = text("""
    SELECT worker_id, stage, topic_prefix, model_version FROM workers
    WHERE topic_prefix = :topic_prefix AND seen_at > now() - make_interval(secs => :silence)
""")


def record_heartbeat(connection: Connection, worker: Worker) -> None:
    connection.execute(_BEAT, worker._asdict())


def remove_worker(connection: Connection, worker: Worker) -> None:
    connection.execute(_LEAVE, {"worker_id": worker.worker_id})


def live_workers(connection: Connection, topic_prefix: str) -> list[Worker]:
    rows = connection.execute(_LIVE, {"topic_prefix": topic_prefix, "silence": SILENCE_SECONDS})
    return [Worker(*row) for row in rows]
