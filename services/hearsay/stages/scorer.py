"""Runs the network, stores scores with their explanations, and raises alerts."""

import logging
from collections.abc import Sequence

from hearsay.messages import FeaturesMessage, Revision, encode
from hearsay.stages.names import Stage
from hearsay.store.database import Connection, Database
from hearsay.store.dead_letters import save_dead_letters
from hearsay.store.due import clear_due
from hearsay.store.models import save_model
from hearsay.store.scores import insert_scores, latest_revisions, raise_alerts, set_latest
from hearsay.store.threads import lock_threads
from hearsay_model.bundle import Bundle
from hearsay_model.predict import Predictor
from hearsay_shared.errors import BadRecordError, DeadLetter
from hearsay_shared.scores import Score

log = logging.getLogger(__name__)


class Scorer:
    def __init__(self, database: Database, bundle: Bundle, device: str) -> None:
        self._database = database
        self._model = bundle.info
        self._columns = {leg.name: leg.columns for leg in self._model.legs}
        self._predictor = Predictor(bundle, device)
        database.run(save_model, self._model)

    def process(self, messages: Sequence[FeaturesMessage]) -> None:
        """When this returns, the scores and their alerts are committed together.

        Features that were made for another model are skipped, and their threads stay due.
        """
        ours = [each for each in messages if each.model_version == self._model.version]
        if skipped := len(messages) - len(ours):
            log.warning("Skipped %d windows whose features were made for another model", skipped)
        accepted, windows, refused = [], [], []
        for message in ours:
            try:
                windows.append(message.unpack(self._columns))
                accepted.append(message)
            except BadRecordError as error:
                refused.append(_dead_letter(message, str(error)))
        if ours:
            scored = list(zip(accepted, self._predictor.predict(windows), strict=True))
            self._database.run(self._store, scored, refused)

    def _store(
        self,
        connection: Connection,
        scored: list[tuple[FeaturesMessage, Score]],
        refused: list[DeadLetter],
    ) -> None:
        current = lock_threads(connection, {message.thread_id for message, _ in scored})
        scores: list[tuple[Revision, Score]] = []
        unknown = []
        for message, score in scored:
            if message.revision.number <= current.get(message.thread_id, 0):
                scores.append((message.revision, score))
            else:
                unknown.append(_dead_letter(message, "the database has no such thread or revision"))
        if refused or unknown:
            save_dead_letters(connection, refused + unknown)
        insert_scores(connection, scores, self._model.version)

        # A revision older than the latest is only history: it replaces nothing, and raises nothing.
        stored = latest_revisions(connection, current)
        latest: dict[str, int] = {}
        alerts: dict[str, int] = {}
        for revision, score in sorted(scores, key=lambda pair: pair[0].number):
            if revision.number >= stored.get(revision.thread_id, 0):
                latest[revision.thread_id] = revision.number
                if self._model.alerts_on(score.p_rumor, score.language):
                    alerts.setdefault(revision.thread_id, revision.number)
        set_latest(connection, latest, self._model.version)
        raise_alerts(connection, alerts, self._model.version)
        clear_due(connection, [key for key, number in latest.items() if number == current[key]])


def _dead_letter(message: FeaturesMessage, reason: str) -> DeadLetter:
    location = f"thread {message.thread_id}, revision {message.revision.number}"
    return DeadLetter(Stage.SCORER, location, reason, encode(message))
