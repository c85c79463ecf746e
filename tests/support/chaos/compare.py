"""What must be the same in two databases."""

from collections import Counter
from typing import Any

from hearsay.store.database import Database
from hearsay.store.queries import run_query
from loopback.receiver import Receiver

TOLERANCE = 0.01
_SAME = {
    "posts": """
        SELECT thread_id, post_id, parent_id, md5(text), posted_at, author_followers FROM posts
    """,
    "hidden posts": "SELECT DISTINCT post_id FROM hidden_posts",
    "reposts": "SELECT repost_id, original_id FROM reposts",
    "scored threads": "SELECT thread_id, post_count, reach FROM thread_scores",
    "dead letters": "SELECT stage, payload FROM dead_letters",
}
_NONE = {
    "threads above the threshold without exactly one grouped alert": """
        SELECT thread_id FROM thread_scores JOIN models USING (model_version)
        WHERE p_rumor >= threshold AND language = 'en'
        AND kind IS DISTINCT FROM 'refutation' AND 1 <> (
            SELECT count(claim_id) FROM alerts a WHERE a.thread_id = thread_scores.thread_id
        )
    """,
    "threads still due": "SELECT thread_id FROM due_threads",
}
_SENT = """
    SELECT 'msg_' || replace(message_id::text, '-', '') FROM notices JOIN posts USING (thread_id)
    WHERE post_id = thread_id AND state = 'released'
"""


def rows(database: Database, query: str) -> list[tuple[Any, ...]]:
    return run_query(database, query).rows


def differences(found: Database, calm: Database) -> list[str]:
    problems = []
    for name, query in _SAME.items():
        ours, theirs = Counter(rows(found, query)), Counter(rows(calm, query))
        for word, odd in (("lost", theirs - ours), ("extra", ours - theirs)):
            if odd:
                problems.append(f"{odd.total()} {word} {name}, such as {next(iter(odd))}")
    for name, query in _NONE.items():
        if wrong := rows(found, query):
            problems.append(f"{len(wrong)} {name}, such as {wrong[0]}")
    if (gap := score_gap(found, calm)) > TOLERANCE:
        problems.append(f"final scores differ by up to {gap:.3f}")
    return problems


def lost_messages(database: Database, receiver: Receiver) -> list[str]:
    """Name any message about a stored source that was released and has not arrived."""
    arrived = {each["data"]["id"] for each in receiver.messages()}
    lost = {key for (key,) in rows(database, _SENT)} - arrived
    return [f"{len(lost)} lost messages, such as {min(lost)}"] if lost else []


def score_gap(found: Database, calm: Database) -> float:
    query = "SELECT thread_id, p_rumor FROM thread_scores"
    ours, theirs = (dict(rows(database, query)) for database in (found, calm))
    return float(max((abs(ours[key] - theirs[key]) for key in ours.keys() & theirs), default=0))
