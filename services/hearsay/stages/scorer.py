"""Runs the network, stores scores with their explanations, and raises and retracts alerts."""

import logging
from collections.abc import Sequence

from hearsay.messages import FeaturesMessage, encode
from hearsay.stages.names import Stage
from hearsay.store.alerts import NewAlert, raise_alerts, retract_alerts
from hearsay.store.database import Connection, Database
from hearsay.store.dead_letters import save_dead_letters
from hearsay.store.due import clear_due
from hearsay.store.models import save_model
from hearsay.store.scores import insert_scores, latest_revisions, set_latest
from hearsay.store.threads import lock_threads
from hearsay_model.bundle import Bundle
from hearsay_model.claims import meaning_of
from hearsay_model.predict import Predictor
from hearsay_shared.errors import BadRecordError, DeadLetter
from hearsay_shared.scores import Score

log = logging.getLogger(__name__)


class Scorer:
    def __init__(self, database: Database, bundle: Bundle, device: str) -> None:
        self._database = database
        self._model = bundle.info
        self._settings = bundle.settings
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
        threads = lock_threads(connection, {message.thread_id for message, _ in scored})
        kept, unknown = [], []
        for message, score in scored:
            current, erased_through = threads.get(message.thread_id, (0, 0))
            if message.revision.number <= erased_through:
                continue
            if message.revision.number <= current:
                kept.append((message, score))
            else:
                unknown.append(_dead_letter(message, "the database has no such thread or revision"))
        if refused or unknown:
            save_dead_letters(connection, refused + unknown)
        version = self._model.version
        insert_scores(connection, [(message.revision, score) for message, score in kept], version)

        # A revision older than the latest is only history: it replaces nothing, and raises nothing.
        stored = latest_revisions(connection, threads)
        latest: dict[str, int] = {}
        alerts: dict[str, NewAlert] = {}
        p_rumor: dict[str, float] = {}
        for message, score in sorted(kept, key=lambda pair: pair[0].revision.number):
            thread_id, number = message.thread_id, message.revision.number
            if number < stored.get(thread_id, 0):
                continue
            latest[thread_id] = number
            p_rumor[thread_id] = score.p_rumor
            if thread_id not in alerts and self._model.alerts_on(score.p_rumor, score.language):
                meaning = meaning_of(message.unpack(self._columns), self._settings)
                alerts[thread_id] = NewAlert(thread_id, number, meaning)
        set_latest(connection, latest, version)
        raise_alerts(connection, list(alerts.values()), version)
        retract_alerts(connection, [key for key in latest if self._model.retracts_on(p_rumor[key])])
        clear_due(connection, [key for key in latest if latest[key] == threads[key].current])


def _dead_letter(message: FeaturesMessage, reason: str) -> DeadLetter:
    location = f"thread {message.thread_id}, revision {message.revision.number}"
    return DeadLetter(Stage.SCORER, location, reason, encode(message))
