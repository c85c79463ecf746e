"""The dashboard of one thread: its score's history, and the reasons for the latest score."""

from hearsay.grafana.dashboards.spreading import LATEST_ALERTS
from hearsay.grafana.panels import FILTERS, TEXT, bars, columns, dashboard, table, trend

_THREAD = f"""thread_id = (SELECT coalesce(nullif(trim(concat(${{thread:sqlstring}}, '')), ''), (
    SELECT thread_id FROM alerts JOIN thread_scores USING (thread_id) WHERE {FILTERS}
    ORDER BY alert_id DESC LIMIT 1
)))"""
_EFFECT = "An effect is the push toward (+) or away from (-) rumor, in log-odds."

DASHBOARD = dashboard(
    "thread",
    "One thread",
    table(
        "Source",
        columns("thread", "rumor", "kind", "posts", "reach", "author", "post", thread=TEXT),
        f"""
        SELECT thread_id AS thread, p_rumor AS rumor, kind, post_count AS posts, reach, author,
               text AS post
        FROM thread_scores JOIN posts USING (thread_id) WHERE {_THREAD} AND post_id = thread_id
        """,
        height=4,
        about="With no id in the Thread box, this is the latest alert.",
    ),
    trend(
        "Score",
        columns("revision", "rumor"),
        f"""
        SELECT DISTINCT ON (revision) revision, p_rumor AS rumor FROM score_history
        WHERE {_THREAD} ORDER BY revision, scored_at DESC
        """,
        about="The revision rises with each post that changes what the model reads.",
    ),
    bars(
        "Legs",
        columns("leg", "effect"),
        f"SELECT leg, effect FROM leg_explanations WHERE {_THREAD} ORDER BY abs(effect) DESC",
        sideways=True,
        about=_EFFECT,
    ),
    table(
        "Strongest features",
        columns("feature", "effect", "attention", "source", "replies"),
        f"""
        SELECT label AS feature, effect, attention, value AS source, reply_mean AS replies
        FROM feature_explanations WHERE {_THREAD} ORDER BY abs(effect) DESC LIMIT 15
        """,
        about=_EFFECT,
    ),
    table(
        "Posts that the model read",
        columns("effect", "attention", "posted", "author", "post"),
        f"""
        SELECT effect, attention, posted_at AS posted, author, text AS post
        FROM post_explanations JOIN posts USING (thread_id, post_id)
        WHERE {_THREAD} ORDER BY abs(effect) DESC
        """,
        about=_EFFECT,
    ),
    LATEST_ALERTS,
    boxes=["thread"],
)
