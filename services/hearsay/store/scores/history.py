"""The queries for a thread's history: its scores over time, and its earliest posts."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, text

from hearsay.store.posts.posts import COLUMNS, post_of
from hearsay_shared.posts import Post

# A long history is thinned to the alert and about 200 evenly spaced steps.
_STEPS = text("""
    SELECT post_count, p_rumor, scored_at, alerted FROM (
        SELECT s.revision, post_count, p_rumor, scored_at, a.alert_id IS NOT NULL AS alerted,
               row_number() OVER (ORDER BY s.revision) AS place, count(*) OVER () AS steps
        FROM scores s LEFT JOIN alerts a USING (thread_id, revision, model_version)
        WHERE thread_id = :id AND model_version = :model_version
    ) numbered
    WHERE alerted OR place IN (1, steps) OR place % (steps / 200 + 1) = 0 ORDER BY revision
""")
_EARLIEST = text(f"""
    SELECT {COLUMNS} FROM posts WHERE thread_id = :id ORDER BY posted_at, post_id LIMIT :limit
""")


class Step(NamedTuple):
    """One score in a thread's history."""

    post_count: int
    p_rumor: float
    scored_at: datetime
    alerted: bool


def load_steps(connection: Connection, thread_id: str, model_version: str) -> list[Step]:
    rows = connection.execute(_STEPS, {"id": thread_id, "model_version": model_version})
    return [Step(*row) for row in rows]


def load_earliest_posts(connection: Connection, thread_id: str, limit: int) -> list[Post]:
    return list(map(post_of, connection.execute(_EARLIEST, {"id": thread_id, "limit": limit})))
