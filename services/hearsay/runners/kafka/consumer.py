"""Reading a topic: the decoding of its records, and the loop of every kafka-python worker."""

import logging
import threading
from collections.abc import Callable, Iterable
from contextlib import closing
from types import UnionType
from typing import Protocol

from kafka import KafkaConsumer
from kafka.errors import CommitFailedError, RebalanceInProgressError, RetriableError

from hearsay.records import R, decode
from hearsay.runners.kafka.topics import SESSION_SECONDS, Topics
from hearsay.runtime import metrics
from hearsay.stages.names import Stage
from hearsay.store.database import Database
from hearsay.store.dead_letters import save_dead_letters
from hearsay_shared.errors import BadRecordError, DeadLetter, first_line
from hearsay_shared.resources.batches import bounded

log = logging.getLogger(__name__)

_BATCH_SIZE = 200


class RawRecord(Protocol):
    """A record as kafka-python or Faust has read it, before it is decoded."""

    topic: str
    partition: int
    offset: int
    value: bytes | None


def size_of_record(record: RawRecord) -> int:
    return len(record.value or b"")


def decode_records(
    database: Database, stage: Stage, records: Iterable[RawRecord], kind: type[R] | UnionType
) -> list[R]:
    """Return the valid records. The others are in `dead_letters` when this returns."""
    valid: list[R] = []
    refused = []
    for record in records:
        content = record.value or b""
        try:
            valid.append(decode(content, kind))
        except BadRecordError as error:
            location = f"{record.topic}, partition {record.partition}, offset {record.offset}"
            refused.append(DeadLetter(stage, location, str(error), content))
    if refused:
        database.run(save_dead_letters, refused)
    return valid


def consume(
    topics: Topics,
    database: Database,
    stage: Stage,
    kind: type[R],
    handle: Callable[[list[R]], object],
    stop: threading.Event,
) -> None:
    """Run until stopped. `handle` returns only once its output is confirmed."""
    consumer = KafkaConsumer(
        topics.read_by(stage),
        **topics.reading,
        group_id=topics.group(stage),
        session_timeout_ms=SESSION_SECONDS * 1000,
        max_partition_fetch_bytes=4 * 1024 * 1024,
    )
    log.info("The %s worker is reading %s", stage, topics.read_by(stage))
    with closing(consumer):
        while not stop.is_set():
            # 1. Take a batch.
            try:
                partitions = consumer.poll(timeout_ms=500, max_records=_BATCH_SIZE)
            except RetriableError as error:
                log.warning("Kafka failed, trying again: %s", first_line(error))
                stop.wait(1)
                continue
            metrics.tick()
            records = [record for batch in partitions.values() for record in batch]
            if not records:
                continue
            # 2. Store the bad records, and then process the rest and confirm their output.
            for batch in bounded(records, size_of_record):
                handle(decode_records(database, stage, batch, kind))
            # 3. Only now commit. If that fails the batch comes again, which changes nothing.
            try:
                consumer.commit(timeout_ms=SESSION_SECONDS * 1000)
            except (CommitFailedError, RebalanceInProgressError, RetriableError) as error:
                log.warning("A batch may be delivered again: %s", first_line(error))
