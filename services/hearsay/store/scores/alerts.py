"""The table `alerts`, with one row a thread, and `alert_changes`, the tracker's queue.

The caller has locked the threads.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, text

from hearsay.store.database import as_json

_RAISE = text("""
    WITH earlier AS (
        UPDATE alerts a SET revision = new.revision
        FROM json_populate_recordset(NULL::alerts, :rows) new
        WHERE (a.thread_id, a.model_version) = (new.thread_id, :model) AND new.revision < a.revision
    ), raised AS (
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
        UPDATE alerts a SET status = 'retracted', retracted_at = now(), rescored = fall.rescored
        FROM json_populate_recordset(NULL::alerts, :rows) fall
        WHERE a.thread_id = fall.thread_id AND a.status = 'raised' AND a.revision <= fall.revision
        RETURNING a.thread_id
    )
    INSERT INTO alert_changes (thread_id) SELECT thread_id FROM retracted
""")
_RESTORE = text("""
    UPDATE alerts a SET source_posted_at = t.posted_at,
        status = CASE WHEN retracted_at IS NULL THEN 'raised' ELSE 'retracted' END
    FROM threads t
    WHERE t.thread_id = a.thread_id AND a.thread_id = ANY(:ids) AND status = 'deleted'
      AND t.revision > 0
""")
_NOTE = text("""
    UPDATE alerts SET rescored = false
    WHERE thread_id = ANY(:ids) AND rescored AND status = 'raised';
    INSERT INTO alert_changes (thread_id) SELECT thread_id FROM alerts WHERE thread_id = ANY(:ids)
""")


class Crossing(NamedTuple):
    """A score that raises or retracts an alert."""

    thread_id: str
    revision: int
    rescored: bool
    """Whether only the model has changed, which is not news until the thread spreads again."""


def raise_alerts(connection: Connection, rises: Sequence[Crossing], model_version: str) -> None:
    """Raise each thread's one alert. An existing alert can only move to an earlier revision."""
    if rises:
        rows = as_json([each._asdict() for each in rises])
        connection.execute(_RAISE, {"rows": rows, "model": model_version})


def retract_alerts(connection: Connection, falls: Sequence[Crossing]) -> None:
    """Retract the alerts that were raised before these scores."""
    if falls:
        connection.execute(_RETRACT, {"rows": as_json([each._asdict() for each in falls])})


def restore_alerts(connection: Connection, thread_ids: Collection[str]) -> None:
    """Bring back the alerts of the given threads whose sources are no longer hidden."""
    if thread_ids:
        connection.execute(_RESTORE, {"ids": list(thread_ids)})


def queue_alert_changes(connection: Connection, thread_ids: Collection[str]) -> None:
    """Have the tracker look again at the given threads that have an alert."""
    if thread_ids:
        connection.execute(_NOTE, {"ids": list(thread_ids)})
