"""The tables `scores`, with every score and its explanation, and `latest_scores`.

The caller has locked the threads.
"""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import orjson
from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection, text

from hearsay.records import Revision
from hearsay.store.database import as_json
from hearsay_shared.scores import FlatScore

_ARRAYS = (
    *("leg_attention", "leg_effects", "post_attention", "post_effects"),
    *("feature_values", "feature_reply_means", "feature_attention", "feature_effects"),
)
# COPY is not used, since the timeout that frees a frozen process's locks doesn't run during one.
_INSERT = text("""
    INSERT INTO scores SELECT * FROM json_populate_recordset(NULL::scores, :rows)
    ON CONFLICT DO NOTHING
""")
_LATEST = text("SELECT thread_id, revision FROM latest_scores WHERE thread_id = ANY(:ids)")
_SUMMARIES = text("""
    SELECT thread_id, revision, p_rumor, language, kind FROM scores
    WHERE thread_id = ANY(:ids) AND model_version = :model_version
""")
_SET_LATEST = text("""
    INSERT INTO latest_scores SELECT * FROM json_populate_recordset(NULL::latest_scores, :rows)
    ON CONFLICT (thread_id) DO UPDATE
    SET (revision, model_version, p_rumor, trained_on)
      = (excluded.revision, excluded.model_version, excluded.p_rumor, excluded.trained_on)
    WHERE (latest_scores.revision, latest_scores.model_version)
       <> (excluded.revision, excluded.model_version)
""")


class ScoreSummary(NamedTuple):
    """The parts of a score that decide on an alert."""

    thread_id: str
    revision: int
    p_rumor: float
    language: str
    kind: str | None


class LatestScore(Struct):
    """A row of `latest_scores`, which names a thread's current score."""

    thread_id: str
    revision: int
    model_version: str
    p_rumor: float
    trained_on: bool


def insert_scores(
    connection: Connection, scores: Sequence[tuple[Revision, FlatScore]], model_version: str
) -> None:
    now = datetime.now(UTC)
    rows = [
        asdict(score)
        | {name: _as_array(getattr(score, name)) for name in _ARRAYS}
        | {
            "thread_id": revision.thread_id,
            "revision": revision.number,
            "model_version": model_version,
            "post_count": revision.post_count,
            "scored_at": now,
        }
        for revision, score in scores
    ]
    connection.execute(_INSERT, {"rows": as_json(rows)})


def _as_array(values: Sequence[float | None]) -> str:
    """Write a Postgres array of `real`s, which Postgres reads twice as fast as a JSON one."""
    listed = orjson.dumps(np.array(values, np.float32), option=orjson.OPT_SERIALIZE_NUMPY)
    return f"{{{listed[1:-1].decode()}}}"


def latest_revisions(connection: Connection, thread_ids: Collection[str]) -> dict[str, int]:
    return {row[0]: row[1] for row in connection.execute(_LATEST, {"ids": list(thread_ids)})}


def load_summaries(
    connection: Connection, thread_ids: Collection[str], model_version: str
) -> list[ScoreSummary]:
    values = {"ids": list(thread_ids), "model_version": model_version}
    return (
        [ScoreSummary(*row) for row in connection.execute(_SUMMARIES, values)] if thread_ids else []
    )


def set_latest(connection: Connection, rows: Sequence[LatestScore]) -> None:
    connection.execute(_SET_LATEST, {"rows": as_json(rows)})
