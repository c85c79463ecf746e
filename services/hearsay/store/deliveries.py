"""Rows of `deliveries`: each released notice's way to each channel."""

from sqlalchemy import Connection, text

# The transaction stays open while the channel answers.
_LOCK = text("""
    SELECT pg_try_advisory_xact_lock(hashtext('hearsay channel'), hashtext(:channel)),
           set_config('idle_in_transaction_session_timeout', '40s', true)
""")
# A retraction must not overtake its alert, but one refused message must not hold up the rest.
_NEXT = text("""
    WITH waiting AS (
        SELECT notice_id, next_attempt_at, kind, claim_id, created_at
        FROM deliveries JOIN notices USING (notice_id)
        WHERE delivered_at IS NULL AND channel = :channel AND live = ANY(:live)
    )
    SELECT notice_id FROM waiting w
    WHERE next_attempt_at <= clock_timestamp() AND NOT EXISTS (
        SELECT FROM waiting earlier WHERE earlier.notice_id < w.notice_id AND (
            earlier.claim_id = w.claim_id OR (earlier.kind = w.kind AND w.kind = 'source')
        )
    )
    ORDER BY next_attempt_at, notice_id LIMIT 1
""")
_DELIVERED = text("""
    UPDATE deliveries SET attempts = attempts + 1, delivered_at = clock_timestamp()
    WHERE notice_id = :id AND channel = :channel
""")
# The wait is a fifth of the message's age, from a second to ten minutes.
_FAILED = text("""
    UPDATE deliveries d SET attempts = attempts + 1, last_error = :error,
        next_attempt_at = clock_timestamp() + greatest(
            least((clock_timestamp() - n.released_at) / 5, interval '10 min'), interval '1 s'
        )
    FROM notices n WHERE n.notice_id = d.notice_id AND d.notice_id = :id AND channel = :channel
""")
_POSTPONE = text("""
    UPDATE deliveries
    SET next_attempt_at = greatest(next_attempt_at, clock_timestamp() + :seconds * interval '1 s')
    WHERE delivered_at IS NULL AND channel = :channel
""")
_UNDELIVERED = text("""
    SELECT count(DISTINCT notice_id) FROM deliveries JOIN notices USING (notice_id)
    WHERE delivered_at IS NULL AND channel = ANY(:channels) AND live = ANY(:live)
""")


def take_delivery(connection: Connection, channel: str, live: list[bool]) -> int | None:
    """The next notice to send, unless another process is sending on this channel."""
    if not connection.scalar(_LOCK, {"channel": channel}):
        return None
    notice_id: int | None = connection.scalar(_NEXT, {"channel": channel, "live": live})
    return notice_id


def mark_delivered(connection: Connection, notice_id: int, channel: str) -> None:
    connection.execute(_DELIVERED, {"id": notice_id, "channel": channel})


def mark_failed(connection: Connection, notice_id: int, channel: str, error: str) -> None:
    connection.execute(_FAILED, {"id": notice_id, "channel": channel, "error": error})


def postpone_channel(connection: Connection, channel: str, seconds: float) -> None:
    connection.execute(_POSTPONE, {"channel": channel, "seconds": seconds})


def count_undelivered(connection: Connection, channels: list[str], live: list[bool]) -> int:
    return int(connection.execute(_UNDELIVERED, {"channels": channels, "live": live}).scalar_one())
