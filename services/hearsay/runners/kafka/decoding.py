"""From Kafka's records to messages."""

from collections.abc import Iterable
from types import UnionType
from typing import Protocol

from hearsay.records import M, decode
from hearsay.stages.names import Stage
from hearsay.store.database import Database
from hearsay.store.dead_letters import save_dead_letters
from hearsay_shared.errors import BadRecordError, DeadLetter


class KafkaRecord(Protocol):
    """What the records of kafka-python and of Faust have in common."""

    topic: str
    partition: int
    offset: int
    value: bytes | None


def size_of_record(record: KafkaRecord) -> int:
    return len(record.value or b"")


def decode_records(
    database: Database, stage: Stage, records: Iterable[KafkaRecord], kind: type[M] | UnionType
) -> list[M]:
    """Give the valid messages. The other records are in `dead_letters` when this returns."""
    messages: list[M] = []
    refused = []
    for record in records:
        content = record.value or b""
        try:
            messages.append(decode(content, kind))
        except BadRecordError as error:
            location = f"{record.topic}, partition {record.partition}, offset {record.offset}"
            refused.append(DeadLetter(stage, location, str(error), content))
    if refused:
        database.run(save_dead_letters, refused)
    return messages
