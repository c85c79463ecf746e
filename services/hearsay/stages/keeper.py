"""The scorer's writes: scores with their explanations, and the alerts they raise or retract."""

import time
from collections.abc import Mapping, Sequence

from hearsay import vitals
from hearsay.messages import FeaturesMessage, WindowMessage, encode
from hearsay.stages.names import Stage
from hearsay.store.alerts import NewAlert, raise_alerts, retract_alerts
from hearsay.store.database import Connection, Database
from hearsay.store.dead_letters import save_dead_letters
from hearsay.store.due import clear_due
from hearsay.store.models import save_model
from hearsay.store.scores import Latest, insert_scores, latest_revisions, set_latest
from hearsay.store.threads import Revisions, lock_threads
from hearsay_shared.errors import DeadLetter
from hearsay_shared.scores import FlatScore, ModelInfo

Request = WindowMessage | FeaturesMessage
Scored = tuple[Request, FlatScore]


class Keeper:
    def __init__(self, database: Database, model: ModelInfo) -> None:
        self._database, self._model = database, model
        database.run(save_model, model)

    def keep(self, requests: Sequence[Request], scores: Sequence[FlatScore]) -> None:
        """When this returns, the scores and their alerts are committed together."""
        with vitals.working(Stage.SCORER):
            self._database.run(self._store, list(zip(requests, scores, strict=True)))
        now = time.time()
        latencies = [max(now - (each.revision.sent_at or now), 0) for each in requests]
        vitals.count(Stage.SCORER, len(requests), latencies)

    def _store(self, connection: Connection, scored: list[Scored]) -> None:
        threads = lock_threads(connection, {request.thread_id for request, _ in scored})
        kept, unknown = [], []
        for request, score in scored:
            current, erased_through = threads.get(request.thread_id, (0, 0))
            if request.revision.number <= erased_through:
                continue
            if request.revision.number <= current:
                kept.append((request, score))
            else:
                unknown.append(dead_letter(request, "the database has no such thread or revision"))
        if unknown:
            save_dead_letters(connection, unknown)
        scores = [(request.revision, score) for request, score in kept]
        insert_scores(connection, scores, self._model.version)
        self._bring_up_to_date(connection, kept, threads)

    def _bring_up_to_date(
        self, connection: Connection, scored: list[Scored], threads: Mapping[str, Revisions]
    ) -> None:
        """A revision older than the latest is only history: it replaces and raises nothing."""
        model, stored = self._model, latest_revisions(connection, threads)
        newest: dict[str, tuple[int, FlatScore]] = {}
        alerts: dict[str, NewAlert] = {}
        for request, score in sorted(scored, key=lambda pair: pair[0].revision.number):
            key, number = request.thread_id, request.revision.number
            if number < stored.get(key, 0):
                continue
            newest[key] = number, score
            if key not in alerts and model.alerts_on(score):
                alerts[key] = NewAlert(key, number, number == stored.get(key))
        rows = [
            Latest(key, number, model.version, score.p_rumor, model.training.includes(key))
            for key, (number, score) in newest.items()
        ]
        set_latest(connection, rows)
        raise_alerts(connection, list(alerts.values()), model.version)
        fallen = [row for row in rows if model.retracts_on(newest[row.thread_id][1])]
        rescored = [row.thread_id for row in fallen if row.revision == stored.get(row.thread_id)]
        retract_alerts(connection, [row.thread_id for row in fallen], rescored)
        current = (row for row in rows if row.revision == threads[row.thread_id].current)
        clear_due(connection, [row.thread_id for row in current])


def dead_letter(request: Request, reason: str) -> DeadLetter:
    location = f"thread {request.thread_id}, revision {request.revision.number}"
    stage = Stage.FEATURES if isinstance(request, WindowMessage) else Stage.SCORER
    return DeadLetter(stage, location, reason, encode(request))
