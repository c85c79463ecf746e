"""The workers on a real broker, and the faults that only they can meet."""

import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from kafka import KafkaProducer
from kafka.errors import KafkaError, TopicAlreadyExistsError
from msgspec.structs import replace

from chaos import faults
from chaos.rig import Process, Rig
from chaos.story import changes
from hearsay.records import ChangeRecord, Origin, encode, record_of
from hearsay.runners.kafka.offsets import Offsets
from hearsay.runners.kafka.publisher import Publisher
from hearsay.runners.kafka.topics import PARTITIONS, SESSION_SECONDS, Topics, layouts_of, open_admin
from hearsay.stages.names import PIPELINE, Stage
from hearsay_shared.changes import Change
from stack.broker import broker, free_port
from stack.processes import worker_command

ORIGIN = Origin("chaos", may_notify=True)


class KafkaRig(Rig):
    def __init__(self, folder: Path, seed: int, cleanup: ExitStack, sabotage: bool = False) -> None:
        super().__init__(folder, changes(seed), cleanup)
        self._sabotage = sabotage
        self._kafka_port, self._kafka = free_port(), cleanup.enter_context(ExitStack())
        self.start_broker()
        self.environment["HEARSAY_KAFKA"] = address = f"127.0.0.1:{self._kafka_port}"
        self.topics = Topics([address], "hearsay.")
        self.admin = cleanup.enter_context(open_admin(self.topics))
        self._publisher = cleanup.enter_context(closing(Publisher(self.topics, Stage.AGGREGATOR)))
        self.workers = {stage: self.start(stage) for stage in Stage}

    def start(self, worker: str) -> Process:
        if self._sabotage and worker == Stage.AGGREGATOR:
            return self.launch(worker, [sys.executable, "-m", "chaos.sabotage"])
        return self.launch(worker, worker_command(worker))

    def start_copy(self, stage: Stage) -> Process:
        """Return once it is reading."""
        copy = self.start(stage)
        self.wait_for(lambda: " is reading " in self.logs[copy].read_text(), "a copy to start")
        return copy

    def start_broker(self) -> None:
        self._kafka.enter_context(broker(self.folder / "kafka", self._kafka_port))

    def stop_broker(self) -> None:
        self._kafka.close()

    def deliver(self, batch: Sequence[Change], origin: Origin = ORIGIN) -> list[ChangeRecord]:
        self._publisher.publish(records := [record_of(each, origin) for each in batch])
        return records

    def send_bad_records(self) -> None:
        with closing(KafkaProducer(**self.topics.connection)) as producer:
            for stage in PIPELINE:
                payload = f"broken record {len(self.bad_records)}"
                producer.send(self.topics.read_by(stage), payload.encode()).get()
                self.bad_records.append((stage, payload))

    def is_behind(self) -> bool:
        with suppress(KafkaError):
            return any(Offsets(self.admin, self.topics).lags().values())
        return True

    def produce(self, producer: KafkaProducer) -> list[ChangeRecord]:
        """Send new threads as another program would, to every partition."""
        posts = [self.new_post("An invented post " * 20) for _ in range(2 * PARTITIONS)]
        records, topic = (
            [record_of(each, ORIGIN) for each in posts],
            self.topics.read_by(PIPELINE[0]),
        )
        sends = [producer.send(topic, encode(each), each.thread_id.encode()) for each in records]
        for each in sends:
            each.get()
        return records


def freeze(stage: Stage, rig: KafkaRig) -> None:
    """It wakes with a stale batch, after a copy has taken over. The copy then leaves."""
    frozen = rig.workers[stage]
    frozen.send_signal(signal.SIGSTOP)
    try:
        frozen_at, copy = time.monotonic(), rig.start_copy(stage)
        time.sleep(max(frozen_at + SESSION_SECONDS - time.monotonic(), 0))
        rig.probe()
    finally:
        frozen.send_signal(signal.SIGCONT)
    time.sleep(2)
    copy.terminate()
    copy.wait()


def hand_over(stage: Stage, rig: KafkaRig) -> None:
    """A copy joins, both share the partitions, and the first one leaves."""
    copy = rig.start_copy(stage)
    time.sleep(3)
    rig.probe()
    old, rig.workers[stage] = rig.workers[stage], copy
    old.terminate()
    old.wait()


def restart_broker(rig: KafkaRig) -> None:
    rig.stop_broker()
    rig.start_broker()


def compress(rig: KafkaRig) -> None:
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        with closing(KafkaProducer(**rig.topics.connection, compression_type=codec)) as producer:
            rig.sent.extend(rig.produce(producer))


def use_transactions(rig: KafkaRig) -> None:
    """An aborted transaction comes last, and the lag must still reach 0."""
    with rig.sending, closing(KafkaProducer(**rig.topics.connection, transactional_id="t")) as own:
        own.init_transactions()
        for keep in (False, True, False):
            own.begin_transaction()
            records = rig.produce(own)
            (own.commit_transaction if keep else own.abort_transaction)()
            rig.sent.extend(records if keep else ())
        rig.wait_for(lambda: not rig.is_behind(), "the lag to reach 0")


def recreate(stage: Stage, rig: KafkaRig) -> None:
    """What a deleted topic held is gone, so the operator first lets the workers read it."""
    topic = rig.topics.read_by(stage)

    def create() -> bool:
        with suppress(TopicAlreadyExistsError):  # The old one is still being deleted.
            rig.admin.create_topics({topic: {"num_partitions": PARTITIONS}})
            return True
        return False

    with rig.sending:
        rig.wait_for(lambda: not rig.is_behind(), "the workers to catch up")
        rig.admin.delete_topics([topic])
        rig.wait_for(create, "the new topic")
        rig.admin.wait_for_topics([topic])


def add_partitions(rig: KafkaRig) -> None:
    layouts = layouts_of(rig.admin, map(rig.topics.read_by, PIPELINE))
    rig.admin.create_partitions({name: len(each.partitions) + 2 for name, each in layouts.items()})
    time.sleep(1)
    with closing(KafkaProducer(**rig.topics.connection)) as producer:
        rig.sent.extend(records := rig.produce(producer))
    rig.wait_for_scores(records)


def reuse_ids(rig: KafkaRig) -> None:
    """Another origin numbers a thread of its own like one of ours."""
    rig.wait_for_scores(rig.send([source := rig.new_post("An invented post of ours")]))
    theirs = [rig.new_post("Their reply", source), replace(source, text="Their source")]
    rig.sent.extend(rig.deliver(theirs, Origin("stranger")))


_QUICK: dict[str, Callable[[KafkaRig], None]] = {
    **{f"recreate the topic of {stage}": partial(recreate, stage) for stage in PIPELINE},
    "hang up aggregator": partial(faults.hang_up, Stage.AGGREGATOR),
    "compress batches": compress,
    "use transactions": use_transactions,
    "add partitions": add_partitions,
    "reuse ids": reuse_ids,
}
QUICK = [*_QUICK, *faults.QUICK]
FAULTS: dict[str, Callable[[KafkaRig], None]] = {
    **{f"kill {stage}": partial(faults.kill, stage) for stage in Stage},
    **{f"freeze {stage}": partial(freeze, stage) for stage in PIPELINE},
    **{f"hand over {stage}": partial(hand_over, stage) for stage in PIPELINE},
    "restart the broker": restart_broker,
    **_QUICK,
    **faults.FAULTS,
}
