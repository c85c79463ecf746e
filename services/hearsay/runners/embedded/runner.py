"""Drives the stages. While the model's copies work on one batch, it aggregates the next."""

import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager

from hearsay.records import ChangeRecord, WindowRecord, is_bulk, size_of
from hearsay.runners.embedded.pool import ScoringPool
from hearsay.runners.runner import MANY_MESSAGES
from hearsay.runners.sampling import sampling
from hearsay.settings import Settings
from hearsay.stages.aggregator import SWEEP_SECONDS, Aggregator
from hearsay.stages.alerter import Alerter
from hearsay.stages.names import AlertScope
from hearsay.stages.score_writer import ScoreWriter
from hearsay.stages.splitter import Splitter
from hearsay.store.database import Database
from hearsay.store.scores.due import current_revisions, request_scores
from hearsay_model.bundle import Bundle
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post
from hearsay_shared.resources.batches import bounded

_WINDOWS_AT_ONCE = 1_000
_BATCHES_AHEAD = 4


class EmbeddedRunner:
    def __init__(
        self, database: Database, bundle: Bundle, copies: ScoringPool, *chores: Callable[[], None]
    ) -> None:
        """The chores run now and then. They group alerts, and raise other threads' errors."""
        self.model_version = bundle.version
        self._database, self._copies, self._chores = database, copies, chores
        self._aggregator, self._keeper = Aggregator(database), ScoreWriter(database, bundle.info)
        self._splitter = Splitter[WindowRecord, None](
            database, lambda windows: self._submit(windows)(), bundle.version
        )
        self._under_way: deque[tuple[Sequence[WindowRecord], Callable[[], list[None]]]]
        self._under_way = deque()
        self._aggregator.start()
        self._next_sweep = 0.0

    @classmethod
    @contextmanager
    def open(
        cls, settings: Settings, database: Database, bundle: Bundle, scope: AlertScope
    ) -> Iterator["EmbeddedRunner"]:
        alerter = Alerter(database, settings, scope)
        with sampling(database) as samples, closing(ScoringPool(bundle, settings.device)) as copies:
            # A live post can't wait for the model, and an absent GPU should show at once.
            if scope is AlertScope.LIVE or settings.device.startswith("cuda"):
                copies.await_loading()
            if scope is AlertScope.QUIET:
                yield (runner := cls(database, bundle, copies, samples.check, alerter.catch_up))
                runner._complete()
                return
            with alerter.running() as background:
                runner = cls(database, bundle, copies, samples.check, background.check)
                try:
                    yield runner
                except HearsayError:  # Such as a source's refusal, which people should hear of.
                    alerter.wind_up()
                    raise
                runner.finish([], lambda _: None)
                alerter.wind_up()

    def expect(self, source: Post) -> None:
        self._copies.expect(source)

    def send(self, messages: Sequence[ChangeRecord]) -> None:
        self._start(self._aggregator.process(messages))
        if sweeping := time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + SWEEP_SECONDS
            while windows := self._aggregator.sweep():
                self._start(windows)
        if not is_bulk(messages):
            self._complete(leaving=1 if len(messages) >= MANY_MESSAGES else 0)
        if sweeping:
            self._do_chores()

    def flush(self) -> None:
        """What was sent is already stored."""

    def finish(self, thread_ids: Collection[str], on_remaining: Callable[[int], None]) -> None:
        while self._under_way:
            self._do_chores()
            self._complete(leaving=len(self._under_way) - 1)
        wanted = self._database.run(current_revisions, thread_ids)
        # Another command can take a thread, so ask until none is behind.
        while remaining := self._database.run(request_scores, wanted, self.model_version):
            on_remaining(remaining)
            while windows := self._aggregator.sweep():
                self._start(windows)
                self._complete()
                remaining = max(remaining - len(windows), 0)
                on_remaining(remaining)
        self._do_chores()

    def _start(self, windows: Sequence[WindowRecord]) -> None:
        for batch in bounded(windows, size_of, _WINDOWS_AT_ONCE):
            self._under_way.append((batch, self._submit(batch)))
            self._complete(leaving=_BATCHES_AHEAD)

    def _submit(self, windows: Sequence[WindowRecord]) -> Callable[[], list[None]]:
        """Start the model on the windows. The returned function waits, and stores their scores."""
        wait = self._copies.submit([each.posts for each in windows])

        def store() -> list[None]:
            self._keeper.keep(windows, wait())
            return []

        return store

    def _complete(self, leaving: int = 0) -> None:
        while len(self._under_way) > leaving:
            self._splitter.run(*self._under_way.popleft())

    def _do_chores(self) -> None:
        for chore in self._chores:
            chore()
