"""The table `due_threads`, which holds each thread that awaits a score and when to send it.

The aggregator sends those threads in a periodic sweep.
"""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager

from sqlalchemy import Connection, text

from hearsay.records import Revision
from hearsay.store.database import Database, as_json
from hearsay.store.locks import holding_lock, is_free
from hearsay.store.posts.threads import lock_threads

# A thread that keeps growing keeps its earliest deadline, or it would never be sent.
_MARK = text("""
    INSERT INTO due_threads
    SELECT key, now() + make_interval(secs => value::float) FROM json_each_text(:delays)
    ON CONFLICT (thread_id) DO UPDATE SET send_at = excluded.send_at
    WHERE excluded.send_at < due_threads.send_at
""")
_TAKE = text("""
    UPDATE due_threads SET send_at = now() + make_interval(secs => :resend_after)
    WHERE send_at <= now() AND thread_id IN (
        SELECT thread_id FROM due_threads JOIN threads USING (thread_id)
        WHERE send_at <= now() ORDER BY send_at LIMIT :limit
        FOR NO KEY UPDATE OF threads SKIP LOCKED
    )
    RETURNING thread_id
""")
_CLEAR = text("DELETE FROM due_threads WHERE thread_id = ANY(:ids)")
_SOON = "send_at <= now() + interval '1 minute'"
"""A condition that every due thread meets, unless a full-speed replay brought it."""
_ALL = text(f"SELECT thread_id FROM due_threads WHERE :bulk OR {_SOON}")
_REPLAY_LOCK = "any full-speed replay"
_GIVE_UP = text("""
    INSERT INTO unscorable AS old VALUES (:id, :revision, :model_version)
    ON CONFLICT (thread_id) DO UPDATE
    SET revision = greatest(old.revision, excluded.revision), model_version = :model_version
""")
_TRY_AGAIN = text("DELETE FROM unscorable WHERE thread_id = :id")
_REVISIONS = text(f"""
    SELECT thread_id, revision FROM threads WHERE thread_id = ANY(:ids)
    UNION
    SELECT thread_id, revision FROM due_threads JOIN threads USING (thread_id)
    WHERE {_SOON}
""")
_OUTDATED = text(f"""
    SELECT thread_id FROM threads t LEFT JOIN latest_scores s USING (thread_id)
    WHERE t.revision > 0 AND s.model_version IS DISTINCT FROM :model_version
      AND (:bulk OR NOT EXISTS (
          SELECT FROM due_threads WHERE thread_id = t.thread_id AND NOT {_SOON}
      ))
    ORDER BY changed_at DESC
""")
_BEHIND = text("""
    SELECT thread_id, wanted.value::integer
    FROM json_each_text(:revisions) wanted
    JOIN threads t ON thread_id = wanted.key LEFT JOIN latest_scores s USING (thread_id)
    WHERE t.revision > 0
      AND (s.revision >= wanted.value::integer AND s.model_version = :model_version) IS NOT TRUE
      AND NOT EXISTS (
          SELECT FROM unscorable u WHERE u.thread_id = t.thread_id
          AND u.revision >= wanted.value::integer AND u.model_version = :model_version
      )
""")


def mark_due(connection: Connection, delays: Mapping[str, float]) -> None:
    """Have a sweep send each locked thread within so many seconds, unless it is scored first."""
    connection.execute(_MARK, {"delays": as_json(delays)})


def clear_due(connection: Connection, thread_ids: Collection[str]) -> None:
    connection.execute(_CLEAR, {"ids": list(thread_ids)})


def take_due(connection: Connection, limit: int, resend_after: float) -> list[str]:
    """Lock and return the threads whose time has come. An unscored one comes up again later."""
    return list(connection.scalars(_TAKE, {"limit": limit, "resend_after": resend_after}))


def replaying(database: Database) -> AbstractContextManager[None]:
    """Hold the lock that keeps other commands from scoring a full-speed replay's threads early."""
    return holding_lock(database, _REPLAY_LOCK)


def make_all_due_now(connection: Connection) -> None:
    """Have the next sweep send every due thread, except those of a replay that still runs."""
    _hasten(connection, connection.scalars(_ALL, {"bulk": is_free(connection, _REPLAY_LOCK)}).all())


def give_up(connection: Connection, revision: Revision, model_version: str) -> None:
    """Stop sending and awaiting a revision on which the model fails."""
    key = revision.thread_id
    locked = lock_threads(connection, [key]).get(key)
    if locked and revision.number <= locked.current:
        values = {"id": key, "revision": revision.number, "model_version": model_version}
        connection.execute(_GIVE_UP, values)
        clear_due(connection, [key] if revision.number == locked.current else [])


def try_again(connection: Connection, thread_id: str) -> None:
    """Undo `give_up`."""
    connection.execute(_TRY_AGAIN, {"id": thread_id})


def current_revisions(connection: Connection, thread_ids: Collection[str]) -> dict[str, int]:
    """Return the revisions of these threads, and of any that is due soon, as after a deletion."""
    return {row[0]: row[1] for row in connection.execute(_REVISIONS, {"ids": list(thread_ids)})}


def threads_behind(
    connection: Connection, revisions: Mapping[str, int], model_version: str
) -> dict[str, int]:
    """Return the threads that have a source but no score from this model at or past a revision."""
    values = {"revisions": as_json(revisions), "model_version": model_version}
    return {row[0]: row[1] for row in connection.execute(_BEHIND, values)}


def request_scores(connection: Connection, revisions: Mapping[str, int], model_version: str) -> int:
    """Have the next sweep send the given threads that lack their score, and count them."""
    behind = threads_behind(connection, revisions, model_version)
    _hasten(connection, behind)
    return len(behind)


def _hasten(connection: Connection, thread_ids: Collection[str]) -> None:
    locked = lock_threads(connection, thread_ids)
    mark_due(connection, {key: 0 for key, revisions in locked.items() if revisions.current})


def threads_to_rescore(connection: Connection, model_version: str) -> list[str]:
    """Return the threads with a source and no score from this model, the latest first.

    The threads of a replay that still runs are left out, since it scores its own.
    """
    values = {"model_version": model_version, "bulk": is_free(connection, _REPLAY_LOCK)}
    return list(connection.scalars(_OUTDATED, values))
