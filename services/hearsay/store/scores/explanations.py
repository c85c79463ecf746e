"""The queries that read a thread's score back, with everything that a report on it needs."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, Row, text

from hearsay.store.posts.accounts import is_hidden
from hearsay.store.posts.links import load_aliases
from hearsay.store.posts.posts import load_posts
from hearsay.store.scores.models import load_model
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post, storable
from hearsay_shared.reasons import explain
from hearsay_shared.scores import FlatScore, ModelInfo, Score

# These columns are the last fields of `Explanation`, in their order.
_FACTS = """
    t.origin, t.event, {}.post_count AS posts_covered, t.reach,
    alerts.raised_at, alerts.status, alerts.claim_id
"""
_SCORE = "JOIN scores s USING (thread_id, revision, model_version)"
_LATEST = text(f"""
    SELECT s.*, {_FACTS.format("t")} FROM thread_scores t {_SCORE}
    LEFT JOIN alerts USING (thread_id) WHERE thread_id = :id
""")
_AT_ALERT = text(f"""
    SELECT s.*, {_FACTS.format("s")} FROM alerts {_SCORE}
    JOIN thread_scores t USING (thread_id) WHERE thread_id = :id
""")
_EXCERPT = text("""
    SELECT s.*, t.origin FROM scores s JOIN threads t USING (thread_id)
    WHERE (thread_id, s.revision, model_version) = (:id, :revision, :model_version)
""")
_DELETED = text("SELECT 1 FROM tombstones WHERE post_id = :id")
_REVISION = text("SELECT revision FROM threads WHERE thread_id = :id")
_THREAD_OF_REPLY = text("SELECT thread_id FROM posts WHERE post_id = :id LIMIT 1")


@dataclass(frozen=True)
class Explanation:
    """A thread's score with its model, its posts and the state of its alert."""

    thread_id: str
    model: ModelInfo
    score: Score
    posts: dict[str, Post]
    """The posts of the window, by id."""
    origin: str
    event: str | None
    post_count: int
    reach: int
    alerted_at: datetime | None
    alert_status: str | None
    claim_id: int | None


def load_explanation(connection: Connection, thread_id: str, at_alert: bool = False) -> Explanation:
    """Load the latest score, or the one that alerted. Raise HearsayError if there is none."""
    thread_id = storable(thread_id)
    thread_id = load_aliases(connection, [thread_id]).get(thread_id, thread_id)
    row = connection.execute(_LATEST, {"id": thread_id}).one_or_none()
    if row is None:
        raise HearsayError(_why_unscored(connection, thread_id))
    if at_alert and (row := connection.execute(_AT_ALERT, {"id": thread_id}).first()) is None:
        raise HearsayError(f"thread {thread_id} has raised no alert")
    model = load_model(connection, row.model_version)
    posts = load_posts(connection, thread_id, row.post_ids)
    if thread_id not in posts:  # It was deleted between the two queries.
        raise HearsayError(_why_unscored(connection, thread_id))
    score = _score(row, model, posts[thread_id])
    # A reply that was deleted stays in the latest score until the thread is scored again.
    score = replace(score, posts=[each for each in score.posts if each.post_id in posts])
    return Explanation(thread_id, model, score, posts, *row[-7:])  # The columns of _FACTS.


def load_excerpt(
    connection: Connection, thread_id: str | None, revision: int | None, model_version: str | None
) -> tuple[Post, str, Score] | None:
    """Return a thread's source, its origin and one of its scores, or None if it was deleted."""
    values = {"id": thread_id, "revision": revision, "model_version": model_version}
    if (row := connection.execute(_EXCERPT, values).one_or_none()) is None:
        return None
    model = load_model(connection, row.model_version)
    source = load_posts(connection, row.thread_id, [row.thread_id]).get(row.thread_id)
    return (source, row.origin, _score(row, model, source)) if source else None


def _score(row: Row[*tuple[Any, ...]], model: ModelInfo, source: Post) -> Score:
    return explain(msgspec.convert(row, FlatScore, from_attributes=True), model, source.text)


def _why_unscored(connection: Connection, thread_id: str) -> str:
    if connection.scalar(_DELETED, {"id": thread_id}):
        return f"post {thread_id} was deleted, and Hearsay has forgotten it"
    if is_hidden(connection, thread_id):
        return f"post {thread_id} is hidden while its account is deactivated or suspended"
    revision = connection.scalar(_REVISION, {"id": thread_id})
    if revision == 0:
        return f"thread {thread_id} has no score: its source post has not arrived"
    if revision:
        return f"thread {thread_id} has not been scored yet"
    if owner := connection.scalar(_THREAD_OF_REPLY, {"id": thread_id}):
        return f"{thread_id} is a reply in thread {owner}; explain that thread"
    return f"there is no thread {thread_id} in the database"
