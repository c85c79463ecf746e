"""Runs the network on features, and has the scores stored."""

import logging
from collections.abc import Sequence

from hearsay.records import FeaturesRecord
from hearsay.runtime import metrics
from hearsay.stages.names import Stage
from hearsay.stages.refusals import dead_letter
from hearsay.stages.score_writer import ScoreWriter
from hearsay.stages.splitter import Splitter
from hearsay.store.database import Database
from hearsay.store.dead_letters import save_dead_letters
from hearsay_model.bundle import Bundle
from hearsay_model.predict import Predictor
from hearsay_shared.errors import BadRecordError

log = logging.getLogger(__name__)


class Scorer:
    def __init__(self, database: Database, bundle: Bundle, device: str) -> None:
        self._database, self._version = database, bundle.version
        self._columns = {leg.name: leg.columns for leg in bundle.settings.legs}
        self._predictor = Predictor(bundle, device)
        self._keeper = ScoreWriter(database, bundle.info)
        self._splitter = Splitter(database, self._score, bundle.version)

    def process(self, messages: Sequence[FeaturesRecord]) -> None:
        """When this returns, the scores and their alerts are committed.

        Features that were made for another model are skipped, and their threads stay due.
        """
        ours = [each for each in messages if each.model_version == self._version]
        if skipped := len(messages) - len(ours):
            log.warning("Skipped %d windows whose features were made for another model", skipped)
        self._splitter.run(ours)

    def _score(self, messages: Sequence[FeaturesRecord]) -> list[None]:
        accepted, windows, refused = [], [], []
        with metrics.working(Stage.SCORER):
            for message in messages:
                try:
                    windows.append(message.unpack(self._columns))
                    accepted.append(message)
                except BadRecordError as error:
                    refused.append(dead_letter(message, str(error)))
            scores = self._predictor.predict_flat(windows)
        if refused:
            self._database.run(save_dead_letters, refused)
        if accepted:
            self._keeper.keep(accepted, scores)
        return []
