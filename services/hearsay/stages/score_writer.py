"""The scorer's writes: scores with their explanations, and the alerts they raise or retract."""

import time
from collections.abc import Mapping, Sequence

from hearsay.records import FeaturesRecord, WindowRecord
from hearsay.runtime import metrics
from hearsay.stages.names import Stage
from hearsay.stages.refusals import dead_letter
from hearsay.store.database import Connection, Database
from hearsay.store.dead_letters import save_dead_letters
from hearsay.store.posts.threads import Revisions, lock_threads
from hearsay.store.scores.alerts import Crossing, note_changes, raise_alerts, retract_alerts
from hearsay.store.scores.due import clear_due
from hearsay.store.scores.models import save_model
from hearsay.store.scores.scores import (
    Finding,
    Latest,
    insert_scores,
    latest_revisions,
    load_findings,
    set_latest,
)
from hearsay_shared.errors import DeadLetter
from hearsay_shared.scores import FlatScore, ModelInfo

Request = WindowRecord | FeaturesRecord
Scored = tuple[Request, FlatScore]


class ScoreWriter:
    def __init__(self, database: Database, model: ModelInfo) -> None:
        self._database, self._model = database, model
        database.run(save_model, model)

    def keep(self, requests: Sequence[Request], scores: Sequence[FlatScore]) -> None:
        """Commit the scores and their alerts together, or raise DatabaseDownError in an outage."""
        with metrics.working(Stage.SCORER):
            unknown = self._database.once(self._store, list(zip(requests, scores, strict=True)))
        if unknown:
            self._database.run(save_dead_letters, unknown)
        now = time.time()
        latencies = [max(now - (each.revision.sent_at or now), 0) for each in requests]
        metrics.add(Stage.SCORER, metrics.Sample(len(requests), latencies=latencies))

    def _store(self, connection: Connection, scored: list[Scored]) -> list[DeadLetter]:
        threads = lock_threads(connection, {request.thread_id for request, _ in scored})
        kept, unknown = [], []
        for request, score in scored:
            current, erased_through = threads.get(request.thread_id, (0, 0))
            if request.revision.number <= erased_through:
                continue
            if request.revision.number <= current:
                kept.append((request.revision, score))
            else:
                unknown.append(dead_letter(request, "the database has no such thread or revision"))
        insert_scores(connection, kept, self._model.version)
        findings = [Finding(r.thread_id, r.number, s.p_rumor, s.language, s.kind) for r, s in kept]
        findings.sort(key=lambda each: each.revision)
        stored = latest_revisions(connection, threads)
        self._set_latest(connection, findings, stored, threads)
        self._alert(connection, findings, stored)
        # The alert of a source that was hidden has waited for this score.
        note_changes(connection, [k for k in threads.keys() - stored if threads[k].erased_through])
        return unknown

    def _set_latest(
        self,
        connection: Connection,
        findings: Sequence[Finding],
        stored: Mapping[str, int],
        threads: Mapping[str, Revisions],
    ) -> None:
        model, newest = self._model, {each.thread_id: each for each in findings}
        rows = [
            Latest(key, each.revision, model.version, each.p_rumor, model.training.includes(key))
            for key, each in newest.items()
            if each.revision >= stored.get(key, 0)
        ]
        set_latest(connection, rows)
        current = (row for row in rows if row.revision == threads[row.thread_id].current)
        clear_due(connection, [row.thread_id for row in current])

    def _alert(
        self, connection: Connection, findings: Sequence[Finding], stored: Mapping[str, int]
    ) -> None:
        """Raise an alert at a thread's first high score, and retract it at any later low one.

        A score that comes late is judged with the thread's history, so order and batches don't
        matter.
        """
        model = self._model
        late = {
            each.thread_id for each in findings if each.revision < stored.get(each.thread_id, 0)
        }
        history = load_findings(connection, late, model.version)
        rises: dict[str, Crossing] = {}
        falls: dict[str, Crossing] = {}
        for each in sorted([*findings, *history], key=lambda each: each.revision):
            key = each.thread_id
            rescored = each.revision == stored.get(key) and key not in late
            if model.alerts_on(each):
                rises.setdefault(key, Crossing(key, each.revision, rescored))
            elif model.retracts_on(each):
                falls[key] = Crossing(key, each.revision, rescored)
        raise_alerts(connection, list(rises.values()), model.version)
        retract_alerts(connection, list(falls.values()))
