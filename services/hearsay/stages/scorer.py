"""Runs the network, stores scores with their explanations, and raises and retracts alerts."""

import logging
import time
from collections.abc import Sequence

from hearsay import vitals
from hearsay.messages import FeaturesMessage, encode
from hearsay.stages.names import Stage
from hearsay.store.alerts import NewAlert, raise_alerts, retract_alerts
from hearsay.store.database import Connection, Database
from hearsay.store.dead_letters import save_dead_letters
from hearsay.store.due import clear_due
from hearsay.store.models import save_model
from hearsay.store.scores import Latest, insert_scores, latest_revisions, set_latest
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
            now = time.time()
            latencies = [max(now - (each.revision.sent_at or now), 0) for each in ours]
            vitals.count(Stage.SCORER, len(ours), latencies)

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
        latest: dict[str, Latest] = {}
        alerts: dict[str, NewAlert] = {}
        for message, score in sorted(kept, key=lambda pair: pair[0].revision.number):
            thread_id, number = message.thread_id, message.revision.number
            if number < stored.get(thread_id, 0):
                continue
            trained_on = self._model.training.includes(thread_id)
            latest[thread_id] = Latest(thread_id, number, version, score.p_rumor, trained_on)
            if thread_id not in alerts and self._model.alerts_on(score.p_rumor, score.language):
                meaning = meaning_of(message.unpack(self._columns), self._settings)
                alerts[thread_id] = NewAlert(
                    thread_id, number, meaning, number == stored.get(thread_id)
                )
        rows = list(latest.values())
        set_latest(connection, rows)
        raise_alerts(connection, list(alerts.values()), version)
        fallen = [row.thread_id for row in rows if self._model.retracts_on(row.p_rumor)]
        retract_alerts(
            connection, fallen, [k for k in fallen if latest[k].revision == stored.get(k)]
        )
        current_rows = (row for row in rows if row.revision == threads[row.thread_id].current)
        clear_due(connection, [row.thread_id for row in current_rows])


def _dead_letter(message: FeaturesMessage, reason: str) -> DeadLetter:
    location = f"thread {message.thread_id}, revision {message.revision.number}"
    return DeadLetter(Stage.SCORER, location, reason, encode(message))
