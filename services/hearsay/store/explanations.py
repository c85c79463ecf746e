"""A thread's latest score, read back with everything that a report on it needs."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, text

from hearsay.store.models import load_model
from hearsay.store.posts import load_posts
from hearsay_shared.datasets.dataset import Veracity
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post, storable
from hearsay_shared.scores import (
    UNDETERMINED,
    FeatureEffect,
    LegEffect,
    ModelInfo,
    PostEffect,
    Score,
)

_LATEST = text("""
    SELECT s.*, t.origin, t.event, t.post_count AS posts_covered, alerts.raised_at
    FROM thread_scores t
    JOIN scores s USING (thread_id, revision, model_version)
    LEFT JOIN alerts USING (thread_id)
    WHERE thread_id = :id
""")
_REVISION = text("SELECT revision FROM threads WHERE thread_id = :id")
_THREAD_OF_REPLY = text("SELECT thread_id FROM posts WHERE post_id = :id LIMIT 1")


@dataclass(frozen=True)
class Explanation:
    thread_id: str
    origin: str
    event: str | None
    post_count: int
    alerted_at: datetime | None
    model: ModelInfo
    score: Score
    posts: dict[str, Post]
    """The posts of the window, by id."""


def load_explanation(connection: Connection, thread_id: str) -> Explanation:
    """Raise HearsayError, with the cause, if the thread has no score."""
    thread_id = storable(thread_id)
    row = connection.execute(_LATEST, {"id": thread_id}).one_or_none()
    if row is None:
        raise HearsayError(_why_unscored(connection, thread_id))
    model = load_model(connection, row.model_version)
    features = map(
        FeatureEffect,
        [leg for leg, _ in model.features],
        [name for _, name in model.features],
        row.feature_values,
        row.feature_reply_means,
        row.feature_attention,
        row.feature_effects,
    )
    legs = map(LegEffect, [leg.name for leg in model.legs], row.leg_attention, row.leg_effects)
    score = Score(
        p_rumor=row.p_rumor,
        p_true=row.p_true,
        p_false=row.p_false,
        p_unverified=row.p_unverified,
        veracity=None if row.veracity == UNDETERMINED else Veracity(row.veracity),
        language=row.language,
        baseline=row.baseline,
        legs=list(legs),
        features=list(features),
        posts=list(map(PostEffect, row.post_ids, row.post_attention, row.post_effects)),
    )
    posts = load_posts(connection, thread_id, row.post_ids)
    return Explanation(
        thread_id, row.origin, row.event, row.posts_covered, row.raised_at, model, score, posts
    )


def _why_unscored(connection: Connection, thread_id: str) -> str:
    revision = connection.scalar(_REVISION, {"id": thread_id})
    if revision == 0:
        return f"thread {thread_id} has no score: its source post has not arrived"
    if revision:
        return f"thread {thread_id} has not been scored yet"
    if owner := connection.scalar(_THREAD_OF_REPLY, {"id": thread_id}):
        return f"{thread_id} is a reply in thread {owner}; explain that thread"
    return f"there is no thread {thread_id} in the database"
