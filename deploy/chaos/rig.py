"""A whole system, with handles on its processes, and a steady stream going into it."""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from kafka import KafkaProducer

from chaos.story import changes
from hearsay.background import Background
from hearsay.messages import ChangeMessage, Origin, message_of
from hearsay.runners.kafka.publisher import Publisher
from hearsay.runners.kafka.topics import Topics, open_admin
from hearsay.settings import Settings
from hearsay.stages.names import PIPELINE, Stage
from hearsay.store.database import open_database
from hearsay.store.outcomes import load_outcomes
from hearsay_shared.changes import Change
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post
from stack.broker import broker, free_port
from stack.postgres import Postgres
from stack.processes import running, worker_command

ORIGIN = Origin("chaos", may_notify=True)
_TICK_SECONDS = 0.2
_EACH_TICK = 4
_PROBES = 20
_PATIENCE_SECONDS = 180

Process = subprocess.Popen[bytes]


class Rig:
    def __init__(self, folder: Path, seed: int, sabotage: bool, cleanup: ExitStack) -> None:
        self.folder, self._cleanup, self._sabotage = folder, cleanup, sabotage
        self.sent: list[ChangeMessage] = []
        self.bad_records: list[tuple[str, str]] = []
        self.postgres = cleanup.enter_context(Postgres(folder, free_port(), secrets.token_hex()))
        self._kafka_port, self._kafka = free_port(), cleanup.enter_context(ExitStack())
        self.start_broker()
        kept = {key: value for key, value in os.environ.items() if not key.startswith("HEARSAY_")}
        self.environment = kept | {
            "HEARSAY_DATABASE_URL": self.postgres.url(),
            "HEARSAY_KAFKA": f"127.0.0.1:{self._kafka_port}",
            "OMP_NUM_THREADS": "1",
        }
        self.topics = Topics([self.environment["HEARSAY_KAFKA"]], "hearsay.")
        self.database = cleanup.enter_context(open_database(self.settings("hearsay")))
        with open_admin(self.topics):
            self._publisher = cleanup.enter_context(
                closing(Publisher(self.topics, Stage.AGGREGATOR))
            )
        self._logs: dict[Process, Path] = {}
        self.workers = {stage: self.start(stage) for stage in Stage}
        self._changes, self._probes = changes(seed), 0

    def settings(self, database: str) -> Settings:
        """Of an embedded run, whatever the user's own settings are."""
        given = {"database_url": self.postgres.url(database), "kafka": None, "model": None}
        return Settings(**given)  # type: ignore[arg-type]

    def start(self, stage: Stage) -> Process:
        command = worker_command(stage)
        if self._sabotage and stage is Stage.AGGREGATOR:
            command = [sys.executable, "-m", "chaos.sabotage"]
        log = self.folder / f"{stage}-{len(self._logs)}.log"
        process = self._cleanup.enter_context(running(command, log, self.environment))
        self._logs[process] = log
        return process

    def start_copy(self, stage: Stage) -> Process:
        """Return once it is reading."""
        copy = self.start(stage)
        self.wait_for(lambda: " is reading " in self._logs[copy].read_text(), "a copy to start")
        return copy

    def start_broker(self) -> None:
        self._kafka.enter_context(broker(self.folder / "kafka", self._kafka_port))

    def stop_broker(self) -> None:
        self._kafka.close()

    @contextmanager
    def streaming(self) -> Iterator[None]:
        with closing(Background()) as background:
            background.repeat(
                lambda: self._send(list(islice(self._changes, _EACH_TICK))), _TICK_SECONDS
            )
            yield
            background.check()

    def send_bad_records(self) -> None:
        with closing(KafkaProducer(**self.topics.connection)) as producer:
            for stage in PIPELINE:
                payload = f"broken record {len(self.bad_records)}"
                producer.send(self.topics.read_by(stage), payload.encode()).get()
                self.bad_records.append((stage, payload))

    def probe(self) -> float:
        """The seconds until new threads, enough to fall on every partition, are all scored."""
        started, self._probes = time.monotonic(), self._probes + 1
        ids = [f"probe-{self._probes}-{number}" for number in range(_PROBES)]
        self._send([Post(each, each, "An invented probe", datetime.now(UTC)) for each in ids])
        self.wait_for(lambda: len(self.database.run(load_outcomes, ids)) == _PROBES, "scoring")
        return time.monotonic() - started

    def wait_for(self, check: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not check():
            for stage, process in self.workers.items():
                if process.poll() is not None:
                    raise HearsayError(f"the {stage} worker died; see {self._logs[process]}")
            if time.monotonic() > deadline:
                raise HearsayError(f"gave up waiting for {what}; the logs are in {self.folder}")
            time.sleep(0.2)

    def _send(self, batch: list[Change]) -> None:
        messages = [message_of(each, ORIGIN) for each in batch]
        self._publisher.publish(messages)
        self.sent += messages
