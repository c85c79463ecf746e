"""An analyst's SQL for claims: listing, judging and muting them, and detaching a thread."""

from sqlalchemy import Connection, text

from hearsay.store.claims.tracking import Membership, assign_claims, lock_claims, open_claim
from hearsay.store.queries import QueryResult
from hearsay.store.scores.alerts import queue_alert_changes
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import storable

_LIST = text("""
    SELECT claim_id, threads, reach, live, date_trunc('second', first_raised_at) AS raised_at,
           verdict, muted, thread_id, text
    FROM claims WHERE claim_id IN (
        SELECT claim_id FROM alerts WHERE status <> 'deleted' AND claim_id IS NOT NULL
        GROUP BY claim_id ORDER BY max(alert_id) DESC LIMIT :limit
    )
    ORDER BY last_raised_at DESC, threads DESC, claim_id
""")
_THREADS = text("""
    SELECT s.thread_id, a.status, s.p_rumor, s.reach, a.inherited, p.author, p.text
    FROM alerts a JOIN thread_scores s USING (thread_id)
    JOIN posts p ON (p.thread_id, p.post_id) = (a.thread_id, a.thread_id)
    WHERE claim_id = :id ORDER BY alert_id
""")
_EXISTS = text("SELECT 1 FROM claims WHERE claim_id = :id")
_JUDGE = text("""
    UPDATE claim_states SET verdict = :verdict, note = :note,
                            judged_at = CASE WHEN :verdict IS NOT NULL THEN now() END
    WHERE claim_id = :id
""")
_MUTE = text("UPDATE claim_states SET muted = :muted WHERE claim_id = :id")
_RECONSIDER = text("""
    INSERT INTO alert_changes (thread_id) SELECT thread_id FROM alerts WHERE claim_id = :id LIMIT 1
""")
_CLAIM_OF = text("""
    SELECT claim_id, c.live, c.threads FROM alerts a JOIN claims c USING (claim_id)
    WHERE a.thread_id = :id AND status <> 'deleted'
""")


def list_claims(connection: Connection, limit: int) -> QueryResult:
    """Return the claims that have the latest alerts."""
    return QueryResult.of(connection.execute(_LIST, {"limit": limit}))


def list_threads(connection: Connection, claim_id: int) -> QueryResult:
    _require(connection, claim_id)
    return QueryResult.of(connection.execute(_THREADS, {"id": claim_id}))


def set_verdict(
    connection: Connection, claim_id: int, verdict: str | None, note: str | None
) -> None:
    _begin_change(connection, claim_id)
    values = {"id": claim_id, "verdict": verdict, "note": note and storable(note)}
    connection.execute(_JUDGE, values)


def set_muted(connection: Connection, claim_id: int, muted: bool) -> None:
    _begin_change(connection, claim_id)
    connection.execute(_MUTE, {"id": claim_id, "muted": muted})


def detach_thread(connection: Connection, thread_id: str) -> tuple[int, int]:
    """Move the thread to a new claim with no verdict. Return the old claim's id and the new."""
    lock_claims(connection)
    thread_id = storable(thread_id)
    if (row := connection.execute(_CLAIM_OF, {"id": thread_id}).one_or_none()) is None:
        raise HearsayError(f"thread {thread_id} is in no claim")
    if row.threads == 1:
        raise HearsayError(f"thread {thread_id} is already alone in claim {row.claim_id}")
    claim_id = open_claim(connection, row.live)
    assign_claims(connection, [Membership(thread_id, claim_id, judged=False, inherited=False)])
    queue_alert_changes(connection, [thread_id])
    return row.claim_id, claim_id


def _begin_change(connection: Connection, claim_id: int) -> None:
    """Lock the claims, check that this one exists, and have the tracker look at it again."""
    lock_claims(connection)
    _require(connection, claim_id)
    connection.execute(_RECONSIDER, {"id": claim_id})


def _require(connection: Connection, claim_id: int) -> None:
    if not connection.scalar(_EXISTS, {"id": claim_id}):
        raise HearsayError(f"there is no claim {claim_id}; `hearsay claims` lists them")
