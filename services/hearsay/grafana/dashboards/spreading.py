"""The dashboard of what is spreading: claims, alerts and volume."""

from hearsay.grafana.panels import FILTERS, TEXT, bars, columns, dashboard, series, stat, table

_THREADS = f"thread_scores WHERE $__timeFilter(arrived_at) AND {FILTERS}"
_ALERTS = (
    f"alerts JOIN thread_scores USING (thread_id) WHERE $__timeFilter(raised_at) AND {FILTERS}"
)

LATEST_ALERTS = table(
    "Latest alerts",
    columns("raised", "thread", "rumor", "reach", "status", "post"),
    f"""
    SELECT raised_at AS raised, a.thread_id AS thread, p_rumor AS rumor, reach, status, text AS post
    FROM (SELECT thread_id, raised_at, status FROM {_ALERTS} ORDER BY alert_id DESC LIMIT 100) a
    JOIN thread_scores USING (thread_id)
    JOIN posts p ON (p.thread_id, p.post_id) = (a.thread_id, a.thread_id) ORDER BY 1 DESC
    """,
)

DASHBOARD = dashboard(
    "spreading",
    "What is spreading",
    stat("Claims", f"SELECT count(DISTINCT claim_id) AS value FROM {_ALERTS}"),
    stat("Alerts", f"SELECT count(*) AS value FROM {_ALERTS}"),
    stat("Threads", f"SELECT count(*) AS value FROM {_THREADS}"),
    stat("Posts", f"SELECT coalesce(sum(posts_stored), 0) AS value FROM {_THREADS}"),
    table(
        "Largest claims",
        columns("claim", "threads", "reach", "verdict", "thread", "post"),
        f"""
        SELECT c.claim_id::text AS claim, threads, reach, verdict, thread_id AS thread,
               text AS post
        FROM (
            SELECT claim_id FROM {_ALERTS} GROUP BY 1 ORDER BY count(*) DESC, 1 DESC LIMIT 50
        ) top, LATERAL (SELECT * FROM claims WHERE claim_id = top.claim_id LIMIT 1) c
        ORDER BY threads DESC, reach DESC
        """,
        about="A claim groups likely rumors. A verdict is what a person found.",
    ),
    series(
        "Alerts",
        columns("alerts", "claims"),
        f"""
        SELECT $__timeGroup(raised_at, $__interval) AS time, count(*) AS alerts,
               count(DISTINCT claim_id) AS claims
        FROM {_ALERTS} GROUP BY 1 ORDER BY 1
        """,
        as_bars=True,
    ),
    series(
        "Volume",
        columns("posts", "threads"),
        f"""
        SELECT $__timeGroup(arrived_at, $__interval) AS time, sum(posts_stored) AS posts,
               count(*) AS threads
        FROM {_THREADS} GROUP BY 1 ORDER BY 1
        """,
        as_bars=True,
        about="Each thread counts when it reached Hearsay, with all the posts that it has now.",
    ),
    bars(
        "The story, by posting time",
        columns("posted", "threads", "alerts", posted=TEXT),
        f"""
        WITH chosen AS (SELECT thread_id, posted_at FROM {_THREADS}), span AS (
            SELECT date_trunc('minute', min(posted_at)) AS start,
                   ceil(greatest(extract(epoch FROM max(posted_at) - min(posted_at)) / 60, 60))
                   * interval '1 s' AS step
            FROM chosen
        ), bins AS (
            SELECT date_bin(step, posted_at, start) AS bin, count(*) AS threads,
                   count(alert_id) AS alerts
            FROM span, chosen LEFT JOIN alerts USING (thread_id) GROUP BY 1
        )
        SELECT to_char(bin AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI') AS posted, threads, alerts
        FROM bins ORDER BY bin
        """,
        width=24,
        about="Choose an event to see how its story unfolded. Empty spans are left out.",
    ),
    LATEST_ALERTS,
)
