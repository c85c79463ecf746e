"""How far each stage has got in its topic."""

import tenacity
from kafka import KafkaAdminClient, OffsetSpec, TopicPartition
from kafka.errors import (
    CoordinatorLoadInProgressError,
    CoordinatorNotAvailableError,
    NotCoordinatorError,
)

from hearsay.runners.kafka.topics import Topics
from hearsay.stages.names import PIPELINE, Stage

# A new broker sets up its store of offsets when it is first asked for one.
_briefly = tenacity.Retrying(
    retry=tenacity.retry_if_exception_type(
        (CoordinatorLoadInProgressError, CoordinatorNotAvailableError, NotCoordinatorError)
    ),
    wait=tenacity.wait_fixed(0.2),
    stop=tenacity.stop_after_delay(5),
    reraise=True,
)


class Offsets:
    """In an outage, its methods raise Kafka's errors."""

    def __init__(self, admin: KafkaAdminClient, topics: Topics) -> None:
        self._admin, self._topics = admin, topics
        self._stages = {topics.read_by(stage): stage for stage in PIPELINE}
        self._partitions = [
            TopicPartition(topic["name"], partition["partition_index"])
            for topic in admin.describe_topics(list(self._stages))
            for partition in topic["partitions"]
        ]

    def lags(self) -> dict[Stage, int]:
        lags, positions = dict.fromkeys(PIPELINE, 0), self.positions()
        for partition, end in self._offsets(OffsetSpec.LATEST).items():
            lags[self._stages[partition.topic]] += max(end - positions[partition], 0)
        return lags

    def ends(self, stage: Stage) -> dict[TopicPartition, int]:
        latest = self._offsets(OffsetSpec.LATEST)
        return {key: end for key, end in latest.items() if self._stages[key.topic] is stage}

    def positions(self) -> dict[TopicPartition, int]:
        """Where each partition's reader would resume."""
        groups = [self._topics.group(stage) for stage in PIPELINE]
        positions = self._offsets(OffsetSpec.EARLIEST)
        for committed in _briefly(self._admin.list_group_offsets, groups).values():
            for partition in committed.keys() & positions.keys():
                positions[partition] = max(positions[partition], committed[partition].offset)
        return positions

    def _offsets(self, which: OffsetSpec) -> dict[TopicPartition, int]:
        found = self._admin.list_partition_offsets(dict.fromkeys(self._partitions, which))
        return {partition: answer.offset for partition, answer in found.items()}
