"""The pruning of old data. Age counts from arrival, since a posting time can be from any year."""

from datetime import datetime

from sqlalchemy import Connection, text

from hearsay.store.claims.tracking import lock_claims
from hearsay.store.posts.links import lock_links
from hearsay.store.posts.threads import lock_threads

_BATCH_SIZE = 500
_UNSENT = """
    SELECT notice_id FROM notices WHERE state IN ('new', 'held')
    UNION SELECT notice_id FROM deliveries WHERE delivered_at IS NULL
"""
_EXPIRED = f"""
    SELECT thread_id, post_count FROM threads t WHERE changed_at < :before
    AND NOT EXISTS (SELECT FROM reposts WHERE original_id = thread_id AND arrived_at >= :before)
    AND NOT EXISTS (SELECT FROM due_threads d WHERE d.thread_id = t.thread_id)
    AND NOT EXISTS (SELECT FROM labels l WHERE l.thread_id = t.thread_id AND labeled_by = 'user')
    AND NOT EXISTS (
        SELECT FROM alerts a JOIN claim_states USING (claim_id)
        WHERE a.thread_id = t.thread_id AND (muted OR verdict IS NOT NULL) AND NOT inherited
    )
    AND NOT EXISTS (
        SELECT FROM notices n
        WHERE n.thread_id = t.thread_id AND coalesce(digest_id, notice_id) IN ({_UNSENT})
    )
"""
_COUNT = text(f"""
    WITH expired AS ({_EXPIRED})
    SELECT count(*) AS threads, coalesce(sum(post_count), 0) AS posts,
           (SELECT count(*) FROM alerts JOIN expired USING (thread_id)) AS alerts,
           (SELECT count(*) FROM dead_letters WHERE failed_at < :before) AS dead_letters
    FROM expired
""")
_NEXT_BATCH = text(f"{_EXPIRED} AND thread_id > :after ORDER BY thread_id LIMIT {_BATCH_SIZE}")
# Each table comes before the tables that it refers to.
_BY_THREAD = (
    *("alert_changes", "alerts", "latest_scores", "scores", "labels"),
    *("notices", "x_followed", "id_clashes", "unscorable", "posts", "threads"),
)
_EACH_TABLE = "; ".join(f"DELETE FROM {each} WHERE thread_id = ANY(:ids)" for each in _BY_THREAD)
_DELETE = text(f"""
    DELETE FROM post_aliases
    WHERE post_id IN (SELECT post_id FROM posts WHERE thread_id = ANY(:ids));
    DELETE FROM deliveries
    WHERE notice_id IN (SELECT notice_id FROM notices WHERE thread_id = ANY(:ids));
    {_EACH_TABLE}
""")
_DELETE_THE_REST = text(f"""
    DELETE FROM dead_letters WHERE failed_at < :before;
    DELETE FROM dead_letter_keys k
    WHERE NOT EXISTS (SELECT FROM dead_letters WHERE digest = k.digest);
    DELETE FROM account_states WHERE active AND changed_at < :before;
    DELETE FROM hidden_posts h
    WHERE hidden_at < :before AND NOT EXISTS (SELECT FROM threads WHERE thread_id = h.thread_id);
    DELETE FROM reposts
    WHERE arrived_at < :before AND NOT EXISTS (SELECT FROM posts WHERE post_id = original_id);
    DELETE FROM claim_states c WHERE verdict IS NULL AND NOT muted
    AND NOT EXISTS (SELECT FROM alerts a WHERE a.claim_id = c.claim_id);
    WITH old AS (
        SELECT notice_id FROM notices n
        WHERE thread_id IS NULL AND created_at < :before AND notice_id NOT IN ({_UNSENT})
          AND NOT EXISTS (SELECT FROM notices part WHERE part.digest_id = n.notice_id)
    ), sent AS (DELETE FROM deliveries WHERE notice_id IN (TABLE old))
    DELETE FROM notices WHERE notice_id IN (TABLE old)
""")


def count_expired(connection: Connection, before: datetime) -> dict[str, int]:
    return dict(connection.execute(_COUNT, {"before": before}).mappings().one())


def prune_threads(connection: Connection, before: datetime, after: str) -> str | None:
    """Delete a batch of expired threads whose ids follow `after`, locking out posts and verdicts.

    Return the batch's last id, or None if no expired thread was left.
    """
    lock_claims(connection)
    lock_links(connection, alone=True)
    thread_ids = connection.scalars(_NEXT_BATCH, {"before": before, "after": after}).all()
    connection.execute(_DELETE, {"ids": list(lock_threads(connection, thread_ids))})
    return thread_ids[-1] if thread_ids else None


def prune_threadless_rows(connection: Connection, before: datetime) -> None:
    """Delete the expired rows that belong to no thread, such as dead letters and empty claims."""
    lock_claims(connection)
    connection.execute(_DELETE_THE_REST, {"before": before})
