"""One thread: its score's history, and why it got the latest."""

from hearsay.grafana.dashboards.spreading import LATEST_ALERTS
from hearsay.grafana.panels import (
    CHOSEN,
    COUNT,
    NUMBER,
    SHARE,
    TEXT,
    TIME,
    bars,
    dashboard,
    table,
    trend,
)

_THIS = f"""thread_id = (SELECT coalesce(nullif(trim(concat(${{thread:sqlstring}}, '')), ''), (
    SELECT thread_id FROM alerts JOIN thread_scores USING (thread_id) WHERE {CHOSEN}
    ORDER BY alert_id DESC LIMIT 1
)))"""
_EFFECT = "An effect is the push toward (+) or away from (-) rumor, in log-odds."

DASHBOARD = dashboard(
    "thread",
    "One thread",
    [
        table(
            "Source",
            {
                "thread": TEXT,
                "rumor": SHARE,
                "kind": TEXT,
                "posts": COUNT,
                "reach": COUNT,
                "author": TEXT,
                "post": TEXT,
            },
            f"""
            SELECT thread_id AS thread, p_rumor AS rumor, kind, post_count AS posts, reach, author,
                   text AS post
            FROM thread_scores JOIN posts USING (thread_id) WHERE {_THIS} AND post_id = thread_id
            """,
            height=4,
            about="With no id in the Thread box, this is the latest alert.",
        ),
        trend(
            "Score",
            {"revision": COUNT, "rumor": SHARE},
            f"""
            SELECT DISTINCT ON (revision) revision, p_rumor AS rumor FROM score_history
            WHERE {_THIS} ORDER BY revision, scored_at DESC
            """,
            about="The revision rises with each post that changes what the model reads.",
        ),
        bars(
            "Legs",
            {"leg": TEXT, "effect": NUMBER},
            f"SELECT leg, effect FROM leg_explanations WHERE {_THIS} ORDER BY abs(effect) DESC",
            sideways=True,
            about=_EFFECT,
        ),
        table(
            "Strongest features",
            {
                "feature": TEXT,
                "effect": NUMBER,
                "attention": SHARE,
                "source": NUMBER,
                "replies": NUMBER,
            },
            f"""
            SELECT label AS feature, effect, attention, value AS source, reply_mean AS replies
            FROM feature_explanations WHERE {_THIS} ORDER BY abs(effect) DESC LIMIT 15
            """,
            about=_EFFECT,
        ),
        table(
            "Posts that the model read",
            {"effect": NUMBER, "attention": SHARE, "posted": TIME, "author": TEXT, "post": TEXT},
            f"""
            SELECT effect, attention, posted_at AS posted, author, text AS post
            FROM post_explanations JOIN posts USING (thread_id, post_id)
            WHERE {_THIS} ORDER BY abs(effect) DESC
            """,
            about=_EFFECT,
        ),
        LATEST_ALERTS,
    ],
    boxes=["thread"],
)
