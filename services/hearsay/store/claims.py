"""Rows of `claim_states`, and each alert's place among them, as the alerter uses them."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, text

from hearsay.store.database import as_json

_LOCK = text("SELECT pg_advisory_xact_lock(hashtext('hearsay alerter'))")
_TAKE_CHANGES = text("""
    DELETE FROM alert_changes WHERE change_id IN (
        SELECT change_id FROM alert_changes JOIN threads USING (thread_id)
        WHERE live = ANY(:live) AND (:notifying OR NOT may_notify) ORDER BY change_id LIMIT :limit
    )
    RETURNING thread_id
""")
_CLAIMS_OF = text("""
    SELECT DISTINCT claim_id FROM alerts WHERE thread_id = ANY(:ids) AND claim_id IS NOT NULL
    ORDER BY 1
""")
# A replayed thread that turns up live leaves its claim.
_UNGROUPED = text("""
    SELECT thread_id, t.live, source_posted_at
    FROM alerts a JOIN threads t USING (thread_id) LEFT JOIN claim_states c USING (claim_id)
    WHERE thread_id = ANY(:ids) AND source_posted_at IS NOT NULL AND c.live IS DISTINCT FROM t.live
    ORDER BY t.live, source_posted_at, thread_id
""")
_NEIGHBORS = text("""
    SELECT thread_id, claim_id, c.muted OR c.verdict IS NOT NULL AS judged, a.inherited
    FROM alerts a JOIN claim_states c USING (claim_id)
    WHERE c.live = :live AND source_posted_at BETWEEN :start - :horizon AND :end + :horizon
    ORDER BY (c.muted OR c.verdict IS NOT NULL) AND NOT a.inherited DESC,
             greatest(source_posted_at - :end, :start - source_posted_at)
    LIMIT :limit
""")
_SOURCES = text("""
    SELECT a.thread_id, p.text, source_posted_at FROM alerts a, LATERAL (
        SELECT left(text, :length) AS text FROM posts
        WHERE (thread_id, post_id) = (a.thread_id, a.thread_id) LIMIT 1
    ) p
    WHERE a.thread_id = ANY(:ids) AND source_posted_at IS NOT NULL
""")
_OPEN = text("INSERT INTO claim_states (live) VALUES (:live) RETURNING claim_id")
_ASSIGN = text("""
    UPDATE alerts a SET claim_id = new.claim_id, inherited = new.inherited
    FROM json_populate_recordset(NULL::alerts, :rows) new WHERE a.thread_id = new.thread_id
""")
_STATE = text("""
    SELECT claim_id, live, muted OR coalesce(verdict IN ('true', 'not-rumor'), false),
           announced_size
    FROM claim_states WHERE claim_id = :id
""")
_ALERTS = text("""
    SELECT thread_id, a.status, (SELECT count(*) FROM reposts WHERE original_id = thread_id),
           s.p_rumor, s.revision, s.model_version,
           array(SELECT kind FROM notices n
                 WHERE n.thread_id = a.thread_id AND kind IN ('alert', 'retraction'))
    FROM alerts a JOIN threads t USING (thread_id)
    JOIN latest_scores USING (thread_id) JOIN scores s USING (thread_id)
    WHERE a.claim_id = :id AND t.may_notify AND NOT a.rescored
      AND (s.revision, s.model_version) = (latest_scores.revision, latest_scores.model_version)
    ORDER BY a.alert_id
""")
_NOTIFYING = text("""
    SELECT DISTINCT claim_id FROM alerts JOIN threads USING (thread_id)
    WHERE claim_id = ANY(:ids) AND may_notify ORDER BY 1
""")
_ANNOUNCE = text("UPDATE claim_states SET announced_size = :size WHERE claim_id = :id")


class Ungrouped(NamedTuple):
    thread_id: str
    live: bool
    posted_at: datetime


class Membership(NamedTuple):
    thread_id: str
    claim_id: int
    judged: bool
    inherited: bool


class ClaimState(NamedTuple):
    claim_id: int
    live: bool
    silenced: bool
    """Muted, or judged to be no rumor or no longer one."""
    announced_size: int | None
    """Its size at the last message, or None if people have not been told of it."""


class AlertState(NamedTuple):
    thread_id: str
    status: str
    reach: int
    p_rumor: float
    revision: int
    model_version: str
    told: Sequence[str]
    """The kinds of message that there have been about it."""


def lock_claims(connection: Connection) -> None:
    """Claims and the outbox have one writer at a time."""
    connection.execute(_LOCK)


def take_changes(connection: Connection, live: list[bool], notifying: bool, limit: int) -> set[str]:
    values = {"live": live, "notifying": notifying, "limit": limit}
    return set(connection.scalars(_TAKE_CHANGES, values))


def claims_of(connection: Connection, thread_ids: Collection[str]) -> list[int]:
    return list(connection.scalars(_CLAIMS_OF, {"ids": list(thread_ids)}))


def notifying_among(connection: Connection, claim_ids: Collection[int]) -> list[int]:
    """Those of the claims that have a thread that may notify."""
    return list(connection.scalars(_NOTIFYING, {"ids": list(claim_ids)}))


def load_ungrouped(connection: Connection, thread_ids: Collection[str]) -> list[Ungrouped]:
    return [Ungrouped(*row) for row in connection.execute(_UNGROUPED, {"ids": list(thread_ids)})]


def load_neighbors(
    connection: Connection, new: Sequence[Ungrouped], horizon: timedelta, limit: int
) -> list[Membership]:
    """The grouped alerts near these in time: those that a person judged, and then the nearest."""
    span = {"start": new[0].posted_at, "end": new[-1].posted_at, "horizon": horizon}
    rows = connection.execute(_NEIGHBORS, {"live": new[0].live, "limit": limit, **span})
    return [Membership(*row) for row in rows]


def load_sources(
    connection: Connection, thread_ids: Collection[str], length: int
) -> dict[str, tuple[str, datetime]]:
    """The start of each source's text, and its time."""
    rows = connection.execute(_SOURCES, {"ids": list(thread_ids), "length": length})
    return {key: (body, time) for key, body, time in rows}


def open_claim(connection: Connection, live: bool) -> int:
    return int(connection.execute(_OPEN, {"live": live}).scalar_one())


def assign_claims(connection: Connection, memberships: Sequence[Membership]) -> None:
    connection.execute(_ASSIGN, {"rows": as_json([each._asdict() for each in memberships])})


def load_claim(connection: Connection, claim_id: int) -> tuple[ClaimState, list[AlertState]]:
    """With those of its alerts that may notify."""
    state = ClaimState(*connection.execute(_STATE, {"id": claim_id}).one())
    return state, [AlertState(*row) for row in connection.execute(_ALERTS, {"id": claim_id})]


def set_announced_size(connection: Connection, claim_id: int, size: int | None) -> None:
    connection.execute(_ANNOUNCE, {"id": claim_id, "size": size})
