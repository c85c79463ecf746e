"""The tracker's queries: which alerts have changed, and which claim each belongs to."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, text

from hearsay.store.database import as_json
from hearsay_shared.claims import Claim, ClaimThread

_LOCK = text("SELECT pg_advisory_xact_lock(hashtext('hearsay alerter'))")
_CHANGES = text("""
    SELECT change_id, thread_id FROM alert_changes JOIN threads USING (thread_id)
    WHERE live = ANY(:live) AND (:notifying OR NOT may_notify) ORDER BY change_id LIMIT :limit
""")
_CLEAR_CHANGES = text("DELETE FROM alert_changes WHERE change_id = ANY(:ids)")
# Anyone can forge a posting time, so a live thread counts from when it alerted.
_TIME = {True: "raised_at", False: "source_posted_at"}
_SEEN_AT = f"CASE WHEN t.live THEN {_TIME[True]} ELSE {_TIME[False]} END"
# A replayed thread that turns up live leaves its claim.
_UNGROUPED = text(f"""
    SELECT thread_id, t.live, {_SEEN_AT} AS seen_at
    FROM alerts a JOIN threads t USING (thread_id) LEFT JOIN claim_states c USING (claim_id)
    WHERE thread_id = ANY(:ids) AND source_posted_at IS NOT NULL AND c.live IS DISTINCT FROM t.live
    ORDER BY t.live, seen_at, source_posted_at, thread_id
""")
_NEIGHBORS = """
    SELECT thread_id, claim_id, c.muted OR c.verdict IS NOT NULL AS judged, a.inherited
    FROM alerts a JOIN claim_states c USING (claim_id)
    WHERE c.live = :live AND {time} BETWEEN :start - :horizon AND :end + :horizon
      AND status <> 'deleted'
    ORDER BY (c.muted OR c.verdict IS NOT NULL) AND NOT a.inherited DESC,
             greatest({time} - :end, :start - {time})
    LIMIT :limit
"""
_SOURCES = text(f"""
    SELECT thread_id, p.text, {_SEEN_AT} FROM alerts a JOIN threads t USING (thread_id), LATERAL (
        SELECT left(text, :length) AS text FROM posts
        WHERE (thread_id, post_id) = (a.thread_id, a.thread_id) LIMIT 1
    ) p
    WHERE thread_id = ANY(:ids) AND source_posted_at IS NOT NULL
""")
_OPEN = text("INSERT INTO claim_states (live) VALUES (:live) RETURNING claim_id")
_ASSIGN = text("""
    UPDATE alerts a SET claim_id = new.claim_id, inherited = new.inherited
    FROM json_populate_recordset(NULL::alerts, :rows) new WHERE a.thread_id = new.thread_id
""")
SILENCED = "(muted OR coalesce(verdict IN ('true', 'not-rumor'), false))"
"""This condition on a row of `claim_states` holds if the claim gets no more messages."""
_CLAIMS = text(f"""
    SELECT claim_id, live, {SILENCED}, announced_size FROM claim_states c
    WHERE claim_id IN (SELECT claim_id FROM alerts WHERE thread_id = ANY(:ids))
      AND EXISTS (
          SELECT FROM alerts JOIN threads USING (thread_id)
          WHERE claim_id = c.claim_id AND may_notify
      )
    ORDER BY claim_id
""")
_THREADS = text("""
    SELECT thread_id, a.status, s.reach, s.revision, s.model_version,
           array(SELECT kind FROM notices n
                 WHERE n.thread_id = a.thread_id AND kind IN ('alert', 'retraction'))
    FROM alerts a JOIN threads t USING (thread_id) JOIN thread_scores s USING (thread_id)
    WHERE a.claim_id = :id AND t.may_notify AND NOT a.rescored
    ORDER BY a.alert_id
""")
_ANNOUNCE = text("UPDATE claim_states SET announced_size = :size WHERE claim_id = :id")


class Ungrouped(NamedTuple):
    """An alerting thread that is in no claim yet."""

    thread_id: str
    live: bool
    seen_at: datetime


class Membership(NamedTuple):
    """A thread's place in a claim. It is `inherited` if it joined after a verdict or a mute."""

    thread_id: str
    claim_id: int
    judged: bool
    inherited: bool


def lock_claims(connection: Connection) -> None:
    """Become the one writer of claims and notices, until the transaction ends."""
    connection.execute(_LOCK)


def load_changes(
    connection: Connection, live: list[bool], notifying: bool, limit: int
) -> dict[int, str]:
    """Return the oldest changes of alerts, each with its thread."""
    values = {"live": live, "notifying": notifying, "limit": limit}
    return {row.change_id: row.thread_id for row in connection.execute(_CHANGES, values)}


def clear_changes(connection: Connection, change_ids: Collection[int]) -> None:
    connection.execute(_CLEAR_CHANGES, {"ids": list(change_ids)})


def load_ungrouped(connection: Connection, thread_ids: Collection[str]) -> list[Ungrouped]:
    return [Ungrouped(*row) for row in connection.execute(_UNGROUPED, {"ids": list(thread_ids)})]


def load_neighbors(
    connection: Connection, new: Sequence[Ungrouped], horizon: timedelta, limit: int
) -> list[Membership]:
    """Return the grouped alerts near these in time: the judged ones, and then the nearest."""
    span = {"start": new[0].seen_at, "end": new[-1].seen_at, "horizon": horizon}
    query = text(_NEIGHBORS.format(time=_TIME[new[0].live]))
    rows = connection.execute(query, {"live": new[0].live, "limit": limit, **span})
    return [Membership(*row) for row in rows]


def load_sources(
    connection: Connection, thread_ids: Collection[str], length: int
) -> dict[str, tuple[str, datetime]]:
    """Return the start of each source's text, with its time."""
    rows = connection.execute(_SOURCES, {"ids": list(thread_ids), "length": length})
    return {key: (body, time) for key, body, time in rows}


def open_claim(connection: Connection, live: bool) -> int:
    return int(connection.execute(_OPEN, {"live": live}).scalar_one())


def assign_claims(connection: Connection, memberships: Sequence[Membership]) -> None:
    connection.execute(_ASSIGN, {"rows": as_json([each._asdict() for each in memberships])})


def load_claims(connection: Connection, thread_ids: Collection[str]) -> Iterator[Claim]:
    """Yield the claims of these threads, except those with no thread that may notify."""
    for row in connection.execute(_CLAIMS, {"ids": list(thread_ids)}).all():
        threads = connection.execute(_THREADS, {"id": row.claim_id})
        yield Claim._make((*row, [ClaimThread(*each) for each in threads]))


def set_announced_size(connection: Connection, claim_id: int, size: int | None) -> None:
    connection.execute(_ANNOUNCE, {"id": claim_id, "size": size})
