"""A whole system, with handles on its processes, and a steady stream going into it."""

import os
import secrets
import subprocess
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from itertools import count, islice
from pathlib import Path

from sqlalchemy import text

from chaos.postgres import Postgres
from hearsay.records import ChangeRecord, PostRecord
from hearsay.runtime.background import Background
from hearsay.settings import Settings
from hearsay.store.database import Database, open_database
from hearsay.store.scores.outcomes import load_outcomes
from hearsay_shared.changes import Change
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Author, Post
from loopback.receiver import Receiver
from stack.broker import free_port
from stack.processes import running

POISON = "An invented post that the database refuses"
_TICK_SECONDS = 0.5
_EACH_TICK = 10
_PROBES = 20
_PATIENCE_SECONDS = 180

Process = subprocess.Popen[bytes]


class Rig(ABC):
    """What the rigs of the two runners share: Postgres, a webhook, and the stream."""

    def __init__(self, folder: Path, changes: Iterator[Change], cleanup: ExitStack) -> None:
        self.folder, self.cleanup, self._changes = folder, cleanup, changes
        self.sent: list[ChangeRecord] = []
        self.bad_records: list[tuple[str, str]] = []
        self.workers: dict[str, Process] = {}
        self.logs: dict[Process, Path] = {}
        self.sending = threading.RLock()
        """Whoever holds this pauses the stream."""
        self.postgres = cleanup.enter_context(Postgres(folder, free_port(), secrets.token_hex()))
        self.receiver = cleanup.enter_context(Receiver())
        kept = {key: value for key, value in os.environ.items() if not key.startswith("HEARSAY_")}
        self.environment = kept | self.receiver.environment
        self.environment |= {
            "HEARSAY_HOME": str(folder / "home"),
            "HEARSAY_DATABASE_URL": self.postgres.url(),
            "HEARSAY_HOURLY_BUDGET": "1000000",
            "HEARSAY_MIN_REACH": "0",
            "OMP_NUM_THREADS": "1",
        }
        self.database = self.open("hearsay")
        self._numbers = count(1)

    @abstractmethod
    def start(self, worker: str) -> Process:
        """Start a copy of one of `workers`."""

    @abstractmethod
    def deliver(self, batch: Sequence[Change]) -> list[ChangeRecord]:
        """Put changes into the system, and return the records that they amount to."""

    @abstractmethod
    def send_bad_records(self) -> None:
        """Send what is no record at all, and note it in `bad_records`."""

    def is_behind(self) -> bool:
        """Say whether records wait outside the database."""
        return False

    def settings(self, database: str) -> Settings:
        """Return those of an embedded run, whatever the user's own settings are."""
        given = {"database_url": self.postgres.url(database), "kafka": None, "model": None}
        return Settings(**given)  # type: ignore[arg-type]

    def open(self, name: str) -> Database:
        """Open a database that refuses POISON, as a bug in Hearsay might."""
        database = self.cleanup.enter_context(open_database(self.settings(name)))
        with database.engine.begin() as connection:
            connection.execute(text(f"ALTER TABLE posts ADD CHECK (text NOT LIKE '{POISON}%')"))
        return database

    def launch(self, name: str, command: Sequence[str], **settings: str) -> Process:
        log = self.folder / f"{name}-{len(self.logs)}.log"
        process = self.cleanup.enter_context(running(command, log, self.environment | settings))
        self.logs[process] = log
        return process

    def hearsay(self, *arguments: str, **settings: str) -> Process:
        return self.launch(arguments[0], [sys.executable, "-m", "hearsay", *arguments], **settings)

    def expect_success(self, process: Process) -> None:
        if process.wait(_PATIENCE_SECONDS):
            raise HearsayError(f"a command has failed; see {self.logs[process]}")

    def new_id(self) -> str:
        return f"fault-{next(self._numbers)}"

    def new_post(self, words: str, parent: Post | None = None, author: str | None = None) -> Post:
        key, now = self.new_id(), datetime.now(UTC)
        thread_id, parent_id = (parent.thread_id, parent.id) if parent else (key, None)
        return Post(key, thread_id, words, now, parent_id, Author(author))

    def send(self, batch: Sequence[Change]) -> list[ChangeRecord]:
        with self.sending:
            self.sent += (records := self.deliver(batch))
        return records

    @contextmanager
    def streaming(self) -> Iterator[None]:
        def tick() -> None:
            self.send(list(islice(self._changes, _EACH_TICK)))

        with Background() as background:
            background.repeat(tick, _TICK_SECONDS)
            yield

    def probe(self) -> float:
        """Return the seconds until new threads, enough for every partition, are all scored."""
        started = time.monotonic()
        self.wait_for_scores(
            self.send([self.new_post("An invented probe") for _ in range(_PROBES)])
        )
        return time.monotonic() - started

    def wait_for_scores(self, records: Sequence[ChangeRecord]) -> None:
        ids = {each.thread_id for each in records if isinstance(each, PostRecord)}
        self.wait_for(lambda: len(self.database.run(load_outcomes, ids)) == len(ids), "scoring")

    def wait_for(self, check: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not check():
            for name, process in self.workers.items():
                if process.poll() is not None:
                    raise HearsayError(f"the {name} died; see {self.logs[process]}")
            if time.monotonic() > deadline:
                raise HearsayError(f"gave up waiting for {what}; the logs are in {self.folder}")
            time.sleep(0.2)
