"""Writing to a topic, with the broker's confirmation of each record."""

from collections.abc import Sequence

from kafka import KafkaProducer
from kafka.errors import RetriableError

from hearsay.records import Record, encode
from hearsay.runners.kafka.topics import SEND_SECONDS, Topics
from hearsay.runtime.outages import until_it_works
from hearsay.stages.names import Stage


class Publisher:
    """A producer of one stage's input, keyed by thread."""

    def __init__(self, topics: Topics, to: Stage) -> None:
        self._topic = topics.read_by(to)
        self._producer = KafkaProducer(
            **topics.connection,
            batch_size=512 * 1024,
            linger_ms=1_000,  # `publish` flushes, so nothing waits this long.
            request_timeout_ms=(SEND_SECONDS - 1) * 1000,
            delivery_timeout_ms=SEND_SECONDS * 1000,
            metrics_enabled=False,
        )

    def publish(self, records: Sequence[Record]) -> None:
        """Block until the broker has them all."""
        until_it_works("Kafka", RetriableError)(self._attempt, records)

    def _attempt(self, records: Sequence[Record]) -> None:
        sends = [
            self._producer.send(self._topic, encode(record), record.thread_id.encode())
            for record in records
        ]
        self._producer.flush()
        # flush() says nothing of a failed send; only its future does.
        for send in sends:
            send.get()

    def close(self) -> None:
        self._producer.close(timeout=5)
