"""A feed's side of the Kafka runner: publish posts, keep pace with the workers, and wait."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager

from kafka import KafkaAdminClient
from kafka.errors import RetriableError

from hearsay.records import ChangeRecord, PostRecord, is_bulk
from hearsay.runners.kafka.offsets import Offsets
from hearsay.runners.kafka.publisher import Publisher
from hearsay.runners.kafka.topics import Topics, open_admin
from hearsay.runners.runner import MANY_RECORDS
from hearsay.runtime.outages import until_it_works
from hearsay.settings import Settings
from hearsay.stages.names import PIPELINE, AlertScope, Stage
from hearsay.store.database import Database
from hearsay.store.operations.workers import live_workers
from hearsay.store.scores.due import current_revisions, request_scores, threads_behind
from hearsay_model.bundle import Bundle
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post

MAX_LAG = 4_000
"""How many records may wait, over all topics, before a live feed holds back."""
# A replay holds back far sooner, so that a live post never queues behind much of it. The unit is
# the work of one reply, about a millisecond.
_SOURCE_COST = 20
_SLICE_COST = 500
_WAITING_COST = 1_200
_WINDOWS_COST = 3
_GATHER_SECONDS = 0.08
"""Live posts that went one by one would cost the broker and each worker a batch's work."""
_POLL_SECONDS = 0.1
_STALL_SECONDS = 30
_START_PATIENCE_SECONDS = 6
_RESTART_PATIENCE_SECONDS = 60


class KafkaRunner:
    """A `Runner` that publishes to Kafka, where workers run the stages."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        admin: KafkaAdminClient,
        publisher: Publisher,
        scope: AlertScope,
    ) -> None:
        self._settings = settings
        self._topics = topics = Topics.of(settings)
        self._stages = PIPELINE if scope is AlertScope.QUIET else tuple(Stage)
        self._database = database
        self._offsets = Offsets(admin, topics)
        self._publisher = publisher
        self._next_lag_check = 0.0
        self.model_version = self._workers_model(_START_PATIENCE_SECONDS)

    @classmethod
    @contextmanager
    def open(
        cls, settings: Settings, database: Database, scope: AlertScope
    ) -> Iterator["KafkaRunner"]:
        """Connect. The workers' model scores, so it is an error if the settings name another."""
        topics = Topics.of(settings)
        wanted = Bundle.load(settings.model).version if settings.model else None
        with open_admin(topics) as admin, closing(Publisher(topics, Stage.AGGREGATOR)) as publisher:
            runner = cls(settings, database, admin, publisher, scope)
            if wanted not in (None, runner.model_version):
                raise HearsayError(
                    f"HEARSAY_MODEL is model {wanted}, but the workers run {runner.model_version}; "
                    "restart them with the same setting"
                )
            yield runner

    def expect(self, source: Post) -> None:
        """Do nothing, since the workers have their own work."""

    def send(self, records: Sequence[ChangeRecord]) -> None:
        if is_bulk(records):
            for part, cost in _slices(records):
                while self._waiting_cost(cost / len(part)) > _WAITING_COST:
                    self._pause()
                self._publisher.publish(part)
        elif records:
            if time.monotonic() >= self._next_lag_check:
                while sum(_patiently(self._offsets.lags).values()) > MAX_LAG:
                    self._pause()
                self._next_lag_check = time.monotonic() + 1
            self._publisher.publish(records)
            if len(records) < MANY_RECORDS:
                time.sleep(_GATHER_SECONDS)

    def flush(self) -> None:
        self._await_worker(Stage.AGGREGATOR)

    def finish(self, thread_ids: Collection[str], on_remaining: Callable[[int], None]) -> None:
        # Let the windows that are on their way through first, or a sweep would send them again.
        for stage in PIPELINE:
            self._await_worker(stage)

        behind = self._database.run(current_revisions, thread_ids)
        remaining, ask_at = 0, 0.0
        while behind := self._database.run(threads_behind, behind, self.model_version):
            # Ask again after a stall: a command with another model can have taken the threads.
            if stalled := time.monotonic() >= ask_at:
                self._database.run(request_scores, behind, self.model_version)
            if stalled or len(behind) != remaining:
                remaining, ask_at = len(behind), time.monotonic() + _STALL_SECONDS
            on_remaining(remaining)
            self._pause()
        # Grouping takes its turn under the tracker's lock, and needs no alerter to be running.
        from hearsay.stages.tracker import Tracker

        Tracker(self._database, self._settings, AlertScope.QUIET).catch_up()

    def _await_worker(self, stage: Stage) -> None:
        """Wait until the stage has passed what its topic holds now."""
        is_read = _patiently(self._offsets.until_read, stage)
        while not _patiently(is_read):
            self._pause()

    def _waiting_cost(self, each_post: float) -> float:
        lags = _patiently(self._offsets.lags)
        each_window = min(_WINDOWS_COST * each_post, _SOURCE_COST)
        waiting = lags[Stage.AGGREGATOR] * each_post + lags[Stage.FEATURES] * each_window
        return waiting + lags[Stage.SCORER]

    def _pause(self) -> None:
        time.sleep(_POLL_SECONDS)
        self.model_version = self._workers_model(_RESTART_PATIENCE_SECONDS)

    def _workers_model(self, patience: float) -> str:
        """Wait until each stage has a worker and they agree on a model, or raise HearsayError."""
        deadline = time.monotonic() + patience
        while True:
            workers = self._database.run(live_workers, self._topics.prefix)
            absent = [
                stage for stage in self._stages if all(each.stage != stage for each in workers)
            ]
            versions = sorted({each.model_version for each in workers if each.model_version})
            if not absent and len(versions) == 1:
                return versions[0]
            if time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
            elif absent:
                raise HearsayError(
                    f"no worker is running for: {', '.join(absent)}. Start each with `hearsay "
                    "worker NAME`, on this broker and this database, or run `make stack`"
                )
            else:
                raise HearsayError(
                    f"the workers run different models ({', '.join(versions)}); "
                    "restart them with the same HEARSAY_MODEL"
                )


def _slices(records: Sequence[ChangeRecord]) -> Iterator[tuple[Sequence[ChangeRecord], int]]:
    """Yield the records in slices of about the same cost, each with its cost."""
    start = cost = 0
    for end, each in enumerate(records, 1):
        cost += _SOURCE_COST if isinstance(each, PostRecord) and each.post.is_source else 1
        if cost >= _SLICE_COST or end == len(records):
            yield records[start:end], cost
            start, cost = end, 0


_patiently = until_it_works("Kafka", RetriableError)
