"""Rows of `scores` and `latest_scores`. The caller has locked their threads."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from msgspec import Struct
from sqlalchemy import Connection, text

from hearsay.messages import Revision
from hearsay.store.database import as_json
from hearsay_shared.scores import UNDETERMINED, Score

_INSERT = text("""
    INSERT INTO scores SELECT * FROM json_populate_recordset(NULL::scores, :rows)
    ON CONFLICT DO NOTHING
""")
_LATEST = text("SELECT thread_id, revision FROM latest_scores WHERE thread_id = ANY(:ids)")
_SET_LATEST = text("""
    INSERT INTO latest_scores SELECT * FROM json_populate_recordset(NULL::latest_scores, :rows)
    ON CONFLICT (thread_id) DO UPDATE
    SET (revision, model_version, p_rumor, trained_on)
      = (excluded.revision, excluded.model_version, excluded.p_rumor, excluded.trained_on)
    WHERE (latest_scores.revision, latest_scores.model_version)
       <> (excluded.revision, excluded.model_version)
""")


class Latest(Struct):
    thread_id: str
    revision: int
    model_version: str
    p_rumor: float
    trained_on: bool


def insert_scores(
    connection: Connection, scores: Sequence[tuple[Revision, Score]], model_version: str
) -> None:
    now = datetime.now(UTC)
    rows = [
        {
            "thread_id": revision.thread_id,
            "revision": revision.number,
            "model_version": model_version,
            "post_count": revision.post_count,
            "p_rumor": score.p_rumor,
            "p_true": score.p_true,
            "p_false": score.p_false,
            "p_unverified": score.p_unverified,
            "veracity": score.veracity or UNDETERMINED,
            "language": score.language,
            "baseline": score.baseline,
            "leg_attention": [leg.attention for leg in score.legs],
            "leg_effects": [leg.effect for leg in score.legs],
            "feature_values": [feature.value for feature in score.features],
            "feature_reply_means": [feature.reply_mean for feature in score.features],
            "feature_attention": [feature.attention for feature in score.features],
            "feature_effects": [feature.effect for feature in score.features],
            "post_ids": [post.post_id for post in score.posts],
            "post_attention": [post.attention for post in score.posts],
            "post_effects": [post.effect for post in score.posts],
            "scored_at": now,
        }
        for revision, score in scores
    ]
    connection.execute(_INSERT, {"rows": as_json(rows)})


def latest_revisions(connection: Connection, thread_ids: Collection[str]) -> dict[str, int]:
    return {row[0]: row[1] for row in connection.execute(_LATEST, {"ids": list(thread_ids)})}


def set_latest(connection: Connection, rows: Sequence[Latest]) -> None:
    connection.execute(_SET_LATEST, {"rows": as_json(rows)})
