"""The `deliveries` table holds the attempts to send each released notice to each channel."""

from sqlalchemy import Connection, text

from hearsay.store.queries import QueryResult
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import storable

# The transaction stays open while the channel connects, takes the message and answers.
_LOCK = text("""
    SELECT pg_try_advisory_xact_lock(hashtext('hearsay channel'), hashtext(:channel)),
           set_config('idle_in_transaction_session_timeout', '70s', true)
""")
_WAITS = "delivered_at IS NULL AND channel = :channel"
# A retraction must not overtake its alert, but one refused message must not hold up the rest.
# The subqueries have a LIMIT, which keeps the planner from joining the outbox with itself.
_NEXT = text(f"""
    SELECT notice_id FROM deliveries JOIN notices n USING (notice_id)
    WHERE {_WAITS} AND live = ANY(:live) AND next_attempt_at <= statement_timestamp()
    AND notice_id <= coalesce(
        CASE WHEN kind = 'source' THEN (
            SELECT notice_id FROM deliveries JOIN notices USING (notice_id)
            WHERE {_WAITS} AND live = ANY(:live) AND kind = 'source' ORDER BY 1 LIMIT 1
        ) ELSE (
            SELECT min(notice_id) FROM notices same WHERE claim_id = n.claim_id
            AND (SELECT true FROM deliveries WHERE notice_id = same.notice_id AND {_WAITS} LIMIT 1)
        ) END,
        notice_id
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
_POSTPONE = text(f"""
    UPDATE deliveries
    SET next_attempt_at = greatest(next_attempt_at, clock_timestamp() + :seconds * interval '1 s')
    WHERE {_WAITS}
""")
_UNDELIVERED = text("""
    SELECT count(DISTINCT notice_id), coalesce(bool_or(attempts > 0), false)
    FROM deliveries JOIN notices USING (notice_id)
    WHERE delivered_at IS NULL AND channel = ANY(:channels) AND live = ANY(:live)
""")
_GIVING_UP = "UPDATE deliveries SET given_up = true, delivered_at = now(), last_error = :cause"
_GIVE_UP = text(f"{_GIVING_UP} WHERE {_WAITS}")
_GIVE_UP_OTHERS = text(f"""
    {_GIVING_UP} FROM notices n
    WHERE n.notice_id = deliveries.notice_id AND delivered_at IS NULL
      AND channel <> ALL(:channels) AND released_at < now() - interval '1 day'
      AND channel NOT IN (
          SELECT channel FROM deliveries WHERE delivered_at IS NULL AND next_attempt_at > now()
      )
""")
_CHANNELS = text("""
    SELECT channel, count(*) FILTER (WHERE delivered_at IS NULL) AS waiting,
           count(*) FILTER (WHERE given_up) AS given_up,
           count(*) FILTER (WHERE delivered_at IS NOT NULL AND NOT given_up) AS delivered,
           (array_agg(last_error ORDER BY notice_id DESC)
               FILTER (WHERE last_error IS NOT NULL AND (given_up OR delivered_at IS NULL)))[1]
               AS last_error
    FROM deliveries GROUP BY 1 ORDER BY 1
""")


def take_delivery(connection: Connection, channel: str, live: list[bool]) -> int | None:
    """Return the next notice to send, unless another process is sending on this channel."""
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


def count_undelivered(
    connection: Connection, channels: list[str], live: list[bool]
) -> tuple[int, bool]:
    """Return how many messages wait, and whether an attempt at any of them has failed."""
    count, failed = connection.execute(_UNDELIVERED, {"channels": channels, "live": live}).one()
    return count, failed


def give_up(connection: Connection, channel: str, cause: str) -> int:
    """Stop trying the messages that wait for a channel, and count them."""
    return connection.execute(_GIVE_UP, {"channel": channel, "cause": cause}).rowcount


def give_up_others(connection: Connection, channels: list[str]) -> int:
    """Give up the messages that have waited a day for any other channel, and count them.

    The day keeps a start with a setting missing from costing any message. A channel for which a
    retry is planned is left alone, since another process still has it.
    """
    values = {"channels": channels, "cause": "the channel was removed"}
    return connection.execute(_GIVE_UP_OTHERS, values).rowcount


def drop_channel(connection: Connection, channel: str) -> int:
    """Give up a channel's messages because a person asks, and count them."""
    if channel not in (row[0] for row in list_channels(connection).rows):
        raise HearsayError(f"there is no channel {storable(channel)}; `hearsay outbox` lists them")
    return give_up(connection, channel, "a person dropped it")


def list_channels(connection: Connection) -> QueryResult:
    return QueryResult.of(connection.execute(_CHANNELS))
