"""Drives the stages. While the model's copies work on one batch, it aggregates the next."""

import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager

from hearsay.messages import ChangeMessage, WindowMessage, is_bulk
from hearsay.runners.embedded.copies import Copies
from hearsay.runners.runner import MANY_MESSAGES
from hearsay.settings import Settings
from hearsay.stages.aggregator import SWEEP_SECONDS, Aggregator
from hearsay.stages.alerter import Alerter
from hearsay.stages.keeper import Keeper
from hearsay.stages.names import Scope
from hearsay.store.database import Database
from hearsay.store.due import current_revisions, request_scores
from hearsay_model.bundle import Bundle
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post
from hearsay_shared.scores import FlatScore

_WINDOWS_AT_ONCE = 1_000
_BATCHES_AHEAD = 4


class EmbeddedRunner:
    def __init__(
        self, database: Database, bundle: Bundle, copies: Copies, tend_alerts: Callable[[], None]
    ) -> None:
        self.model_version = bundle.version
        self._database, self._copies, self._tend_alerts = database, copies, tend_alerts
        self._aggregator, self._keeper = Aggregator(database), Keeper(database, bundle.info)
        self._under_way: deque[tuple[Sequence[WindowMessage], Callable[[], list[FlatScore]]]]
        self._under_way = deque()
        self._aggregator.start()
        self._next_sweep = 0.0

    @classmethod
    @contextmanager
    def open(
        cls, settings: Settings, database: Database, bundle: Bundle, scope: Scope
    ) -> Iterator["EmbeddedRunner"]:
        alerter = Alerter(database, settings, scope)
        with closing(Copies(bundle, settings.device)) as copies:
            # A live post can't wait for the model, and an absent GPU should show at once.
            if scope is Scope.LIVE or settings.device.startswith("cuda"):
                copies.await_loading()
            if scope is Scope.QUIET:
                yield (runner := cls(database, bundle, copies, alerter.catch_up))
                runner._complete()
                return
            with alerter.running() as background:
                runner = cls(database, bundle, copies, background.check)
                try:
                    yield runner
                except HearsayError:  # Such as a source's refusal, which people should hear of.
                    alerter.wind_up()
                    raise
                runner.finish([], lambda _: None)
                alerter.wind_up()

    def expect(self, source: Post) -> None:
        self._copies.expect(source)

    def send(self, messages: Sequence[ChangeMessage]) -> None:
        self._start(self._aggregator.process(messages))
        if sweeping := time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + SWEEP_SECONDS
            while windows := self._aggregator.sweep():
                self._start(windows)
        if not is_bulk(messages):
            self._complete(leaving=1 if len(messages) >= MANY_MESSAGES else 0)
        if sweeping:
            self._tend_alerts()

    def flush(self) -> None:
        """What was sent is already stored."""

    def finish(self, thread_ids: Collection[str], on_remaining: Callable[[int], None]) -> None:
        while self._under_way:
            self._tend_alerts()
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
        self._tend_alerts()

    def _start(self, windows: Sequence[WindowMessage]) -> None:
        for start in range(0, len(windows), _WINDOWS_AT_ONCE):
            batch = windows[start : start + _WINDOWS_AT_ONCE]
            self._under_way.append((batch, self._copies.submit([each.posts for each in batch])))
            self._complete(leaving=_BATCHES_AHEAD)

    def _complete(self, leaving: int = 0) -> None:
        """Store scores in the order of their windows, as the first to cross raises the alert."""
        while len(self._under_way) > leaving:
            windows, wait = self._under_way.popleft()
            self._keeper.keep(windows, wait())
