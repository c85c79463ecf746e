"""How far each stage has got in its topic."""

import time
from collections.abc import Callable
from contextlib import closing

import tenacity
from kafka import KafkaAdminClient, KafkaConsumer, OffsetSpec, TopicPartition
from kafka.errors import (
    CoordinatorLoadInProgressError,
    CoordinatorNotAvailableError,
    KafkaError,
    NotCoordinatorError,
)

from hearsay.runners.kafka.topics import Layout, Topics, layouts_of
from hearsay.stages.names import PIPELINE, Stage

_LOOK_SECONDS = 1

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
    """A view of the stages' committed offsets. In an outage, its methods raise Kafka's errors."""

    def __init__(self, admin: KafkaAdminClient, topics: Topics) -> None:
        self._admin, self._topics = admin, topics
        self._stages = {topics.read_by(stage): stage for stage in PIPELINE}
        self._layouts: dict[str, Layout] = {}
        self._committed: dict[TopicPartition, int] = {}
        self._skips: dict[tuple[TopicPartition, int], int] = {}
        self._next_look = 0.0

    def lags(self) -> dict[Stage, int]:
        lags, positions = dict.fromkeys(PIPELINE, 0), self.positions()
        for partition, end in self._offsets(OffsetSpec.LATEST).items():
            lags[self._stages[partition.topic]] += max(end - positions[partition], 0)
        return lags

    def until_read(self, stage: Stage) -> Callable[[], bool]:
        """Return a check of whether the stage has passed all that its topic holds now."""
        topic, self._next_look = self._topics.read_by(stage), 0
        self.positions()
        layout, ends = self._layouts.get(topic), self._offsets(OffsetSpec.LATEST)

        def is_read() -> bool:
            positions, now = self.positions(), self._layouts.get(topic)
            if not (layout and now and now.topic_id == layout.topic_id):
                return True  # The records have gone with their topic.
            return all(positions[each] >= ends[each] for each in layout.partitions)

        return is_read

    def positions(self) -> dict[TopicPartition, int]:
        """Return the offset of the next record that each partition's reader will be given."""
        if looking := time.monotonic() >= self._next_look:
            self._layouts = layouts_of(self._admin, self._stages)
        groups = [self._topics.group(stage) for stage in PIPELINE]
        positions = self._offsets(OffsetSpec.EARLIEST)
        for committed in _briefly(self._admin.list_group_offsets, groups).values():
            for partition in committed.keys() & positions.keys():
                positions[partition] = max(positions[partition], committed[partition].offset)
        if looking:
            self._find_skips(positions)
            self._committed, self._next_look = positions, time.monotonic() + _LOOK_SECONDS
        return {key: self._skips.get((key, at), at) for key, at in positions.items()}

    def _find_skips(self, positions: dict[TopicPartition, int]) -> None:
        """Look behind each position in `posts` that has not moved since the last look.

        Aborted records and transactions' markers take offsets, but no reader is given them, so
        none commits them.
        """
        posts, self._skips = self._topics.read_by(Stage.AGGREGATOR), {}
        stuck = {
            key: end
            for key, end in self._offsets(OffsetSpec.LATEST).items()
            if key.topic == posts
            and self._committed.get(key, positions[key]) == positions[key] < end
        }
        if not stuck:
            return
        with closing(KafkaConsumer(**self._topics.reading, fetch_max_wait_ms=10)) as consumer:
            consumer.assign(list(stuck))
            for key in stuck:
                consumer.seek(key, positions[key])
            deadline = time.monotonic() + _LOOK_SECONDS
            while stuck and time.monotonic() < deadline:
                found = consumer.poll(timeout_ms=20, max_records=1)
                for key, end in list(stuck.items()):
                    reached = found[key][0].offset if key in found else consumer.position(key)
                    self._skips[key, positions[key]] = reached
                    if key in found or reached >= end:
                        consumer.pause(key)
                        del stuck[key]

    def _offsets(self, which: OffsetSpec) -> dict[TopicPartition, int]:
        partitions = [each for layout in self._layouts.values() for each in layout.partitions]
        try:
            found = self._admin.list_partition_offsets(dict.fromkeys(partitions, which))
        except KafkaError:
            self._next_look = 0  # A topic may have changed.
            raise
        return {partition: answer.offset for partition, answer in found.items()}
