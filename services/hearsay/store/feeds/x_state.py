"""The X feed's state: the day's paid reads, gaps, followed threads, and the compliance job."""

from collections.abc import Collection, Iterable
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, text

POST_DOLLARS = 0.005
USER_DOLLARS = 0.01

_SPEND = text("""
    INSERT INTO x_usage AS old VALUES (:day, :posts, :users)
    ON CONFLICT (day) DO UPDATE SET posts = old.posts + :posts, users = old.users + :users
    RETURNING posts, users
""")
_USAGE = text("SELECT posts, users FROM x_usage WHERE day = (now() AT TIME ZONE 'UTC')::date")
_LAST_JOB = text("SELECT * FROM x_compliance_jobs")
_START_JOB = text("DELETE FROM x_compliance_jobs; INSERT INTO x_compliance_jobs VALUES (:id)")
_MARK_APPLIED = text("UPDATE x_compliance_jobs SET applied = true")
_FORGET_JOB = text("DELETE FROM x_compliance_jobs")
# A post that a file brought first counts too, once the stream has made its thread live.
_FETCHED = text("""
    WITH fetched AS (
        SELECT post_id FROM posts p JOIN threads t USING (thread_id)
        WHERE p.origin = ANY(:origins) OR (post_id = thread_id AND t.origin = ANY(:origins))
    )
    SELECT post_id FROM (
        TABLE fetched
        UNION SELECT repost_id FROM reposts JOIN fetched ON original_id = post_id
        UNION SELECT post_id FROM dead_letters WHERE origin = ANY(:origins) AND payload <> ''
    ) ids
    WHERE post_id ~ '^[0-9]{1,19}$'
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
    ORDER BY (SELECT reach FROM thread_scores s WHERE s.thread_id = a.thread_id) DESC NULLS LAST,
             alert_id DESC
    LIMIT :limit
""")
_FOLLOW = text("""
    INSERT INTO x_followed SELECT unnest(CAST(:ids AS text[])) ON CONFLICT DO NOTHING
    RETURNING thread_id
""")


class Usage(NamedTuple):
    """What was read from X in a UTC day."""

    posts: int
    users: int

    @property
    def dollars(self) -> float:
        """The cost, estimated from X's list prices."""
        return round(POST_DOLLARS * self.posts + USER_DOLLARS * self.users, 2)

    def __str__(self) -> str:
        return f"posts {self.posts:,}, profiles {self.users:,}, about ${self.dollars:,.2f}"


class ComplianceJob(NamedTuple):
    """A request to X to list which of the stored posts are gone."""

    job_id: str
    started_at: datetime
    applied: bool

    @property
    def age(self) -> timedelta:
        return datetime.now(UTC) - self.started_at


class Gap(NamedTuple):
    """A span of time in which the stream did not carry a query's posts."""

    gap_id: int
    query: str
    start: datetime
    end: datetime


class FollowedThread(NamedTuple):
    """An alerting thread whose replies the feed asks X for."""

    id: str
    posted_at: datetime
    edit_ids: list[str]


def spend(connection: Connection, day: date, posts: int, users: int) -> Usage:
    """Add to the day's usage, and return its totals."""
    return Usage(*connection.execute(_SPEND, {"day": day, "posts": posts, "users": users}).one())


def usage_today(connection: Connection) -> Usage | None:
    row = connection.execute(_USAGE).first()
    return Usage(*row) if row else None


def last_job(connection: Connection) -> ComplianceJob | None:
    row = connection.execute(_LAST_JOB).first()
    return ComplianceJob(*row) if row else None


def start_job(connection: Connection, job_id: str) -> None:
    connection.execute(_START_JOB, {"id": job_id})


def mark_job_applied(connection: Connection) -> None:
    connection.execute(_MARK_APPLIED)


def forget_job(connection: Connection) -> None:
    """Forget the last job, which makes a new one due."""
    connection.execute(_FORGET_JOB)


def fetched_ids(connection: Connection, origins: Collection[str]) -> list[str]:
    """Return the ids of what is stored from X's API. Data sets and files are left out."""
    return list(connection.scalars(_FETCHED, {"origins": list(origins)}))


def add_gaps(
    connection: Connection, keywords: str, queries: Iterable[str], start: datetime, end: datetime
) -> None:
    for query in queries:
        values = {"keywords": keywords, "query": query, "start": start, "end": end}
        connection.execute(_ADD_GAP, values)


def next_gap(connection: Connection, keywords: str, ended_by: datetime) -> Gap | None:
    """Return the shortest gap, so that a long search doesn't hold up what a brief drop missed."""
    row = connection.execute(_NEXT_GAP, {"keywords": keywords, "ended_by": ended_by}).first()
    return Gap(*row) if row else None


def shrink_gap(connection: Connection, gap: Gap, end: datetime) -> None:
    connection.execute(_SHRINK_GAP, {"id": gap.gap_id, "end": end})


def close_gap(connection: Connection, gap: Gap) -> None:
    connection.execute(_CLOSE_GAP, {"id": gap.gap_id})


def worth_following(
    connection: Connection, origin: str, period: timedelta, limit: int
) -> list[FollowedThread]:
    """Return the threads with a recent alert that stands, the most reach first."""
    values = {"origin": origin, "period": period, "limit": limit}
    return [FollowedThread(*row) for row in connection.execute(_WORTH_FOLLOWING, values)]


def start_following(connection: Connection, thread_ids: Collection[str]) -> set[str]:
    """Mark the threads as followed, and return those that never were before."""
    return set(connection.scalars(_FOLLOW, {"ids": list(thread_ids)}))
