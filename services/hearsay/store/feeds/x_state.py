"""What the X watcher keeps: the day's paid reads, gaps, threads to follow, and compliance jobs."""

from collections.abc import Collection, Iterable
from datetime import date, datetime, timedelta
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
_END_JOB = text("UPDATE x_compliance_jobs SET applied = true")
_DROP_JOB = text("DELETE FROM x_compliance_jobs")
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
        """An estimate from X's list prices."""
        return round(POST_DOLLARS * self.posts + USER_DOLLARS * self.users, 2)

    def __str__(self) -> str:
        return f"posts {self.posts:,}, profiles {self.users:,}, about ${self.dollars:,.2f}"


class Job(NamedTuple):
    job_id: str
    started_at: datetime
    applied: bool


class Gap(NamedTuple):
    gap_id: int
    query: str
    start: datetime
    end: datetime


class Followed(NamedTuple):
    thread_id: str
    posted_at: datetime
    edit_ids: list[str]


def spend(connection: Connection, day: date, posts: int, users: int) -> Usage:
    """Give the day's totals."""
    return Usage(*connection.execute(_SPEND, {"day": day, "posts": posts, "users": users}).one())


def usage_today(connection: Connection) -> Usage | None:
    row = connection.execute(_USAGE).first()
    return Usage(*row) if row else None


def last_job(connection: Connection) -> Job | None:
    row = connection.execute(_LAST_JOB).first()
    return Job(*row) if row else None


def start_job(connection: Connection, job_id: str) -> None:
    connection.execute(_START_JOB, {"id": job_id})


def end_job(connection: Connection, applied: bool) -> None:
    """A job that was not applied is forgotten, so that another starts."""
    connection.execute(_END_JOB if applied else _DROP_JOB)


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
