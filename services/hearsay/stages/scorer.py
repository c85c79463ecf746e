"""The scorer runs the network, stores its scores, and raises or retracts alerts."""

import logging
import time
from collections.abc import Mapping, Sequence

from hearsay.records import FeaturesRecord
from hearsay.runtime import metrics
from hearsay.stages.dead_letters import dead_letter, set_aside
from hearsay.stages.names import Stage
from hearsay.store.database import Connection, Database
from hearsay.store.dead_letters import save_dead_letters
from hearsay.store.posts.threads import lock_threads
from hearsay.store.scores import alerts, scores
from hearsay.store.scores.alerts import Crossing
from hearsay.store.scores.due import clear_due
from hearsay.store.scores.models import save_model
from hearsay.store.scores.scores import LatestScore, ScoreSummary
from hearsay_model.bundle import Bundle
from hearsay_model.predict import Predictor
from hearsay_shared.errors import BadRecordError, DeadLetter
from hearsay_shared.scores import FlatScore, ModelInfo

log = logging.getLogger(__name__)


class Scorer:
    """The stage from features to stored scores. It alone writes scores and alerts."""

    def __init__(self, database: Database, bundle: Bundle, device: str) -> None:
        self._database, self._model = database, bundle.info
        self._columns = {leg.name: leg.columns for leg in bundle.settings.legs}
        self._predictor = Predictor(bundle, device)
        database.run(save_model, self._model)

    def process(self, records: Sequence[FeaturesRecord]) -> list[FlatScore]:
        """Return the scores once they and their alerts are committed.

        Features that were made for another model are skipped, and their threads stay due. Broken
        ones become dead letters. An outage raises DatabaseDownError.
        """
        ours = [each for each in records if each.model_version == self._model.version]
        if skipped := len(records) - len(ours):
            log.warning("Skipped %d windows whose features were made for another model", skipped)
        accepted, windows = [], []
        with metrics.working(Stage.SCORER) as sample:
            for record in ours:
                try:
                    windows.append(record.unpack(self._columns))
                    accepted.append(record)
                except BadRecordError as error:
                    self._database.run(set_aside, record, str(error), self._model.version)
            found = self._predictor.predict_flat(windows)
            if unknown := self._database.once(self.store, accepted, found):
                self._database.run(save_dead_letters, unknown)
            now, sample.handled = time.time(), len(accepted)
            sample.latencies = [max(now - (each.revision.sent_at or now), 0) for each in accepted]
        return found

    def store(
        self, connection: Connection, records: Sequence[FeaturesRecord], found: Sequence[FlatScore]
    ) -> list[DeadLetter]:
        """Write the scores with their alerts. Return a dead letter for each unknown revision."""
        model = self._model
        threads = lock_threads(connection, {record.thread_id for record in records})
        kept, unknown = [], []
        for record, score in zip(records, found, strict=True):
            current, erased_through = threads.get(record.thread_id, (0, 0))
            if record.revision.number <= erased_through:
                continue
            if record.revision.number <= current:
                kept.append((record.revision, score))
            else:
                unknown.append(dead_letter(record, "the database has no such thread or revision"))
        scores.insert_scores(connection, kept, model.version)

        new = [ScoreSummary(r.thread_id, r.number, s.p_rumor, s.language, s.kind) for r, s in kept]
        new.sort(key=lambda each: each.revision)
        stored = scores.latest_revisions(connection, threads)
        latest = [
            LatestScore(
                key, each.revision, model.version, each.p_rumor, model.training.includes(key)
            )
            for key, each in {each.thread_id: each for each in new}.items()
            if each.revision >= stored.get(key, 0)
        ]
        scores.set_latest(connection, latest)
        done = [row.thread_id for row in latest if row.revision == threads[row.thread_id].current]
        clear_due(connection, done)

        # A late score is weighed with its thread's history, so order and batches don't matter.
        late = {each.thread_id for each in new if each.revision < stored.get(each.thread_id, 0)}
        history = scores.load_summaries(connection, late, model.version)
        unchanged = {key: stored[key] for key in stored.keys() - late}
        rises, falls = find_crossings([*new, *history], unchanged, model)
        alerts.raise_alerts(connection, rises, model.version)
        alerts.retract_alerts(connection, falls)
        # The alert of a source that was hidden has waited for this score.
        returned = [key for key in threads.keys() - stored if threads[key].erased_through]
        alerts.queue_alert_changes(connection, returned)
        return unknown


def find_crossings(
    summaries: Sequence[ScoreSummary], scored_before: Mapping[str, int], model: ModelInfo
) -> tuple[list[Crossing], list[Crossing]]:
    """Return each thread's first high score, which raises its alert, and its last low one.

    A score of the revision in `scored_before` differs only by its model, so it is marked rescored.
    """
    rises: dict[str, Crossing] = {}
    falls: dict[str, Crossing] = {}
    for each in sorted(summaries, key=lambda each: each.revision):
        key = each.thread_id
        crossing = Crossing(key, each.revision, each.revision == scored_before.get(key))
        if model.alerts_on(each):
            rises.setdefault(key, crossing)
        elif model.retracts_on(each):
            falls[key] = crossing
    return list(rises.values()), list(falls.values())
