"""Rows of `alerts`, and the queue that tells the alerter of them. Their threads are locked."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, text

from hearsay.store.database import as_json

_RAISE = text("""
    WITH raised AS (
        INSERT INTO alerts (thread_id, revision, model_version, rescored, source_posted_at)
        SELECT thread_id, new.revision, :model, rescored, posted_at
        FROM json_populate_recordset(NULL::alerts, :rows) WITH ORDINALITY AS new
        JOIN threads USING (thread_id)
        WHERE NOT EXISTS (SELECT FROM alerts WHERE thread_id = new.thread_id)
        ORDER BY ordinality
        RETURNING thread_id
    )
    INSERT INTO alert_changes (thread_id) SELECT thread_id FROM raised
""")
_RETRACT = text("""
    WITH retracted AS (
        UPDATE alerts SET status = 'retracted', retracted_at = now(),
                          rescored = thread_id = ANY(:rescored)
        WHERE thread_id = ANY(:ids) AND status = 'raised' RETURNING thread_id
    )
    INSERT INTO alert_changes (thread_id) SELECT thread_id FROM retracted
""")
_NOTE = text("""
    UPDATE alerts SET rescored = false
    WHERE thread_id = ANY(:ids) AND rescored AND status = 'raised';
    INSERT INTO alert_changes (thread_id) SELECT thread_id FROM alerts WHERE thread_id = ANY(:ids)
""")


class NewAlert(NamedTuple):
    thread_id: str
    revision: int
    rescored: bool
    """Whether only the model has changed. That is no news, until the thread spreads again."""


def raise_alerts(connection: Connection, alerts: Sequence[NewAlert], model_version: str) -> None:
    """A thread that has ever had an alert gets no second one."""
    if alerts:
        rows = as_json([each._asdict() for each in alerts])
        connection.execute(_RAISE, {"rows": rows, "model": model_version})


def retract_alerts(
    connection: Connection, thread_ids: Collection[str], rescored: Collection[str]
) -> None:
    connection.execute(_RETRACT, {"ids": list(thread_ids), "rescored": list(rescored)})


def note_changes(connection: Connection, thread_ids: Collection[str]) -> None:
    """Have the alerter look again at those of the threads that have an alert."""
    if thread_ids:
        connection.execute(_NOTE, {"ids": list(thread_ids)})
