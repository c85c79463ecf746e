"""The stages called in turn, in this process."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager

from hearsay.messages import ChangeMessage, WindowMessage
from hearsay.settings import Settings
from hearsay.stages.aggregator import SWEEP_SECONDS, Aggregator
from hearsay.stages.alerter import Alerter
from hearsay.stages.features import FeatureWorker
from hearsay.stages.names import Scope
from hearsay.stages.scorer import Scorer
from hearsay.store.database import Database
from hearsay.store.due import current_revisions, request_scores
from hearsay_model.bundle import Bundle
from hearsay_shared.errors import HearsayError


class EmbeddedRunner:
    def __init__(
        self,
        database: Database,
        features: FeatureWorker,
        scorer: Scorer,
        tend_alerts: Callable[[], None],
    ) -> None:
        self.model_version = features.model_version
        self._database = database
        self._aggregator = Aggregator(database)
        self._features, self._scorer, self._tend_alerts = features, scorer, tend_alerts
        self._aggregator.start()
        self._next_sweep = 0.0

    @classmethod
    @contextmanager
    def open(
        cls, settings: Settings, database: Database, bundle: Bundle, scope: Scope
    ) -> Iterator["EmbeddedRunner"]:
        alerter = Alerter(database, settings, scope)
        features = FeatureWorker(bundle, settings.device)
        scorer = Scorer(database, bundle, settings.device)
        if scope is Scope.QUIET:
            yield cls(database, features, scorer, alerter.catch_up)
            return
        if scope is Scope.LIVE:
            features.warm_up()
        with alerter.running() as background:
            runner = cls(database, features, scorer, background.check)
            try:
                yield runner
            except HearsayError:  # Such as a source's refusal, which people should hear of.
                alerter.wind_up()
                raise
            runner.finish([], lambda _: None)
            alerter.wind_up()

    def send(self, messages: Sequence[ChangeMessage]) -> None:
        self._score(self._aggregator.process(messages))
        if time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + SWEEP_SECONDS
            while windows := self._aggregator.sweep():
                self._score(windows)
            self._tend_alerts()

    def flush(self) -> None:
        """What was sent is already stored."""

    def finish(self, thread_ids: Collection[str], on_remaining: Callable[[int], None]) -> None:
        wanted = self._database.run(current_revisions, thread_ids)
        # Another command can take a thread, so ask until none is behind.
        while remaining := self._database.run(request_scores, wanted, self.model_version):
            on_remaining(remaining)
            while windows := self._aggregator.sweep():
                self._score(windows)
                remaining = max(remaining - len(windows), 0)
                on_remaining(remaining)
        self._tend_alerts()

    def _score(self, windows: Sequence[WindowMessage]) -> None:
        self._scorer.process(self._features.process(windows))
