"""The tables that say which workers serve this database, and how they are doing."""

import socket
from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection, text

from hearsay.runtime.metrics import Sample
from hearsay.store.database import as_json
from hearsay.store.queries import QueryResult

SILENCE_SECONDS = 8
SAMPLE_SECONDS = 15


class Worker(NamedTuple):
    """A process that runs one stage."""

    worker_id: str
    stage: str
    topic_prefix: str
    model_version: str | None


class Status(NamedTuple):
    """The rows that `hearsay status` reports."""

    workers: QueryResult
    feeds: QueryResult
    backlog: QueryResult
    stalls: QueryResult


_BEAT = text("""
    INSERT INTO workers VALUES (:worker_id, :stage, :topic_prefix, :model_version, :host, now())
    ON CONFLICT (worker_id) DO UPDATE SET seen_at = now();
    DELETE FROM workers
    WHERE stage = :stage AND worker_id <> :worker_id
      AND (stopped OR seen_at < now() - interval '10 min')
""")
_LEAVE = text("UPDATE workers SET stopped = true WHERE worker_id = :worker_id")
_LIVE = text("""
    SELECT worker_id, stage, topic_prefix, model_version FROM workers
    WHERE topic_prefix = :topic_prefix AND NOT stopped
      AND seen_at > now() - make_interval(secs => :silence)
""")
_SAMPLE = text(f"""
    INSERT INTO pipeline_samples AS s
    SELECT date_bin('{SAMPLE_SECONDS} s', now(), 'epoch'), stage, handled, lag, latency_sum,
           latency_max, cpu_seconds
    FROM json_populate_recordset(NULL::pipeline_samples, :rows) ORDER BY stage
    ON CONFLICT (sampled_at, stage) DO UPDATE
    SET handled = s.handled + excluded.handled, lag = coalesce(excluded.lag, s.lag),
        latency_sum = coalesce(s.latency_sum + excluded.latency_sum, s.latency_sum,
                               excluded.latency_sum),
        latency_max = greatest(s.latency_max, excluded.latency_max),
        cpu_seconds = s.cpu_seconds + excluded.cpu_seconds;
    DELETE FROM pipeline_samples WHERE sampled_at < now() - interval '7 days'
""")
_STATUS = (
    """SELECT stage, state, extract(epoch FROM now() - seen_at)::int AS seconds_ago, host,
              model_version FROM worker_status ORDER BY stage, seen_at DESC""",
    """SELECT source, watching, extract(epoch FROM now() - heard_at)::int AS seconds_ago,
              coalesce(last_error, trouble) AS trouble FROM sources ORDER BY source""",
    "SELECT * FROM backlog",
    "SELECT * FROM stalls",
)


def record_heartbeat(connection: Connection, worker: Worker) -> None:
    """Record a sign of life, and drop the rows of the workers that this one has replaced."""
    connection.execute(_BEAT, {**worker._asdict(), "host": socket.gethostname()})


def mark_stopped(connection: Connection, worker: Worker) -> None:
    connection.execute(_LEAVE, {"worker_id": worker.worker_id})


def live_workers(connection: Connection, topic_prefix: str) -> list[Worker]:
    rows = connection.execute(_LIVE, {"topic_prefix": topic_prefix, "silence": SILENCE_SECONDS})
    return [Worker(*row) for row in rows]


def save_samples(connection: Connection, samples: Mapping[str, Sample]) -> None:
    rows = [
        {
            **vars(sample),
            "stage": stage,
            "latency_sum": sum(sample.latencies) if sample.latencies else None,
            "latency_max": max(sample.latencies, default=None),
        }
        for stage, sample in samples.items()
        if sample.handled or sample.cpu_seconds or sample.lag is not None
    ]
    connection.execute(_SAMPLE, {"rows": as_json(rows)})


def load_status(connection: Connection) -> Status:
    return Status(*(QueryResult.of(connection.execute(text(query))) for query in _STATUS))
