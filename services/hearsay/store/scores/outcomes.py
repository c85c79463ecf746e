"""The query behind a replay's summary."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, text

_OUTCOMES = text("""
    SELECT s.thread_id, s.event, s.post_count, s.p_rumor, s.language, left(source.text, 1000),
           alerts.alert_id IS NOT NULL, labels.is_rumor, alerts.claim_id, s.kind
    FROM thread_scores s
    JOIN posts source ON (source.thread_id, source.post_id) = (s.thread_id, s.thread_id)
    LEFT JOIN alerts ON alerts.thread_id = s.thread_id
    LEFT JOIN labels ON labels.thread_id = s.thread_id
    WHERE s.thread_id = ANY(:ids)
    ORDER BY s.p_rumor DESC, s.thread_id
""")


class Outcome(NamedTuple):
    """A thread's latest score, beside its alert and its label."""

    thread_id: str
    event: str | None
    post_count: int
    p_rumor: float
    language: str
    source_text: str
    alerted: bool
    is_rumor: bool | None
    """The label, if there is one."""
    claim_id: int | None = None
    kind: str | None = None


def load_outcomes(connection: Connection, thread_ids: Collection[str]) -> list[Outcome]:
    """Return the outcomes of the given threads that have a score, the likeliest rumor first."""
    return [Outcome(*row) for row in connection.execute(_OUTCOMES, {"ids": list(thread_ids)})]
