"""What the X watcher keeps: the day's paid reads, gaps to search, and the threads to follow."""

from collections.abc import Collection, Iterable
from datetime import date, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, text

_SPEND = text("""
    INSERT INTO x_usage VALUES (:day, :posts)
    ON CONFLICT (day) DO UPDATE SET posts = x_usage.posts + excluded.posts RETURNING posts
""")
_ADD_GAP = text("""
    INSERT INTO x_gaps (keywords, query, starts_at, ends_at)
    VALUES (:keywords, :query, :start, :end)
""")
_NEXT_GAP = text("""
    SELECT gap_id, query, starts_at, ends_at FROM x_gaps
    WHERE keywords = :keywords AND ends_at <= :ended_by ORDER BY ends_at - starts_at, gap_id LIMIT 1
""")
_SHRINK_GAP = text("UPDATE x_gaps SET ends_at = least(ends_at, :end) WHERE gap_id = :id")
_CLOSE_GAP = text("DELETE FROM x_gaps WHERE gap_id = :id")
_WORTH_FOLLOWING = text("""
    SELECT thread_id, source_posted_at, array(
        SELECT alias FROM post_aliases WHERE post_id = thread_id ORDER BY alias
    )
    FROM alerts a JOIN threads t USING (thread_id)
    LEFT JOIN claim_states c USING (claim_id)
    WHERE a.raised_at > now() - :period AND a.status = 'raised' AND t.live AND t.origin = :origin
      AND c.muted IS NOT TRUE
    ORDER BY (SELECT count(*) FROM reposts WHERE original_id = thread_id) DESC, alert_id DESC
    LIMIT :limit
""")
_FOLLOW = text("""
    INSERT INTO x_followed SELECT unnest(CAST(:ids AS text[])) ON CONFLICT DO NOTHING
    RETURNING thread_id
""")


class Gap(NamedTuple):
    gap_id: int
    query: str
    start: datetime
    end: datetime


class Followed(NamedTuple):
    thread_id: str
    posted_at: datetime
    edit_ids: list[str]


def spend(connection: Connection, day: date, posts: int) -> int:
    """Give the day's total."""
    return int(connection.execute(_SPEND, {"day": day, "posts": posts}).scalar_one())


def add_gaps(
    connection: Connection, keywords: str, queries: Iterable[str], start: datetime, end: datetime
) -> None:
    for query in queries:
        values = {"keywords": keywords, "query": query, "start": start, "end": end}
        connection.execute(_ADD_GAP, values)


def next_gap(connection: Connection, keywords: str, ended_by: datetime) -> Gap | None:
    """The shortest, so that a long search doesn't hold up what a dropped connection missed."""
    row = connection.execute(_NEXT_GAP, {"keywords": keywords, "ended_by": ended_by}).first()
    return Gap(*row) if row else None


def shrink_gap(connection: Connection, gap: Gap, end: datetime) -> None:
    connection.execute(_SHRINK_GAP, {"id": gap.gap_id, "end": end})


def close_gap(connection: Connection, gap: Gap) -> None:
    connection.execute(_CLOSE_GAP, {"id": gap.gap_id})


def worth_following(
    connection: Connection, origin: str, period: timedelta, limit: int
) -> list[Followed]:
    """The threads with a recent alert that stands, those with the most reach first."""
    values = {"origin": origin, "period": period, "limit": limit}
    return [Followed(*row) for row in connection.execute(_WORTH_FOLLOWING, values)]


def start_following(connection: Connection, thread_ids: Collection[str]) -> set[str]:
    """Give those that were never followed before."""
    return set(connection.scalars(_FOLLOW, {"ids": list(thread_ids)}))
