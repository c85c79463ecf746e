"""The runner that needs no broker. It aggregates a batch while the pool scores the ones before."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager

from hearsay.records import ChangeRecord, WindowRecord, is_bulk, size_of
from hearsay.runners.alerter import Alerter
from hearsay.runners.embedded.pool import ScoringPool
from hearsay.runners.monitoring import sampling
from hearsay.runners.runner import MANY_RECORDS
from hearsay.settings import Settings
from hearsay.stages.aggregator import SWEEP_SECONDS, Aggregator
from hearsay.stages.names import AlertScope
from hearsay.stages.tracker import Tracker
from hearsay.store.database import Database
from hearsay.store.scores.due import current_revisions, request_scores
from hearsay_model.bundle import Bundle
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post
from hearsay_shared.resources.batches import bounded

_WINDOWS_AT_ONCE = 1_000
_BATCHES_AHEAD = 4


class EmbeddedRunner:
    """A `Runner` that runs every stage within one command."""

    def __init__(
        self, database: Database, model_version: str, pool: ScoringPool, *chores: Callable[[], None]
    ) -> None:
        """The chores run now and then. They group alerts, and raise other threads' errors."""
        self.model_version = model_version
        self._database, self._pool, self._chores = database, pool, chores
        self._aggregator = Aggregator(database)
        self._aggregator.start()
        self._next_sweep = 0.0

    @classmethod
    @contextmanager
    def open(
        cls, settings: Settings, database: Database, scope: AlertScope
    ) -> Iterator["EmbeddedRunner"]:
        bundle = Bundle.load(settings.model)
        alerter = None if scope is AlertScope.QUIET else Alerter(database, settings, scope)
        with sampling(database) as samples, closing(ScoringPool(settings, bundle)) as pool:
            # A live post can't wait for the model, and an absent GPU should show at once.
            if scope is AlertScope.LIVE or settings.device.startswith("cuda"):
                pool.await_loading()
            if alerter is None:
                tracker = Tracker(database, settings, scope)
                yield cls(database, bundle.version, pool, samples.check, tracker.catch_up)
                pool.wait()
                return
            with alerter.running() as background:
                runner = cls(database, bundle.version, pool, samples.check, background.check)
                try:
                    yield runner
                except HearsayError:  # People should still hear of a feed's refusal, for example.
                    alerter.wind_up()
                    raise
                runner.finish([], lambda _: None)
                alerter.wind_up()

    def expect(self, source: Post) -> None:
        self._pool.expect(source)

    def send(self, records: Sequence[ChangeRecord]) -> None:
        self._score(self._aggregator.process(records))
        if sweeping := time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + SWEEP_SECONDS
            while windows := self._aggregator.sweep():
                self._score(windows)
        if not is_bulk(records):
            self._pool.wait(leaving=1 if len(records) >= MANY_RECORDS else 0)
        if sweeping:
            self._do_chores()

    def flush(self) -> None:
        """Do nothing, since `send` has already stored its posts."""

    def finish(self, thread_ids: Collection[str], on_remaining: Callable[[int], None]) -> None:
        self._pool.wait()
        wanted = self._database.run(current_revisions, thread_ids)
        # Another command can take a thread, so ask until none is behind.
        while remaining := self._database.run(request_scores, wanted, self.model_version):
            on_remaining(remaining)
            while windows := self._aggregator.sweep():
                self._score(windows)
                self._pool.wait()
                remaining = max(remaining - len(windows), 0)
                on_remaining(remaining)
        self._do_chores()

    def _score(self, windows: Sequence[WindowRecord]) -> None:
        for batch in bounded(windows, size_of, _WINDOWS_AT_ONCE):
            self._pool.submit(batch)
            self._pool.wait(leaving=_BATCHES_AHEAD)

    def _do_chores(self) -> None:
        for chore in self._chores:
            chore()
