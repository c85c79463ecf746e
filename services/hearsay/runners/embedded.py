"""The stages called in turn, in this process."""

import time
from collections.abc import Callable, Collection, Sequence

from hearsay.messages import PostMessage, WindowMessage
from hearsay.stages.aggregator import SWEEP_SECONDS, Aggregator
from hearsay.stages.features import FeatureWorker
from hearsay.stages.scorer import Scorer
from hearsay.store.database import Database
from hearsay.store.due import request_scores
from hearsay_model.bundle import Bundle


class EmbeddedRunner:
    def __init__(self, database: Database, bundle: Bundle, device: str) -> None:
        self.model_version = bundle.version
        self._database = database
        self._aggregator = Aggregator(database)
        self._features = FeatureWorker(bundle, device)
        self._scorer = Scorer(database, bundle, device)
        self._aggregator.start()
        self._next_sweep = 0.0

    def send(self, messages: Sequence[PostMessage]) -> None:
        self._score(self._aggregator.process(messages))
        if time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + SWEEP_SECONDS
            while windows := self._aggregator.sweep():
                self._score(windows)

    def finish(self, thread_ids: Collection[str], on_remaining: Callable[[int], None]) -> None:
        # Another command can take a thread, or change it, so ask until none is behind.
        while remaining := self._database.run(request_scores, thread_ids, self.model_version):
            on_remaining(remaining)
            while windows := self._aggregator.sweep():
                self._score(windows)
                remaining = max(remaining - len(windows), 0)
                on_remaining(remaining)

    def _score(self, windows: Sequence[WindowMessage]) -> None:
        self._scorer.process(self._features.process(windows))
