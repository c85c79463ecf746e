"""The model's dashboard: what it attends to, how its scores spread, and how often it is right."""

from hearsay.grafana.panels import FILTERS, bars, columns, dashboard, table

_IN_RANGE = f"$__timeFilter(arrived_at) AND {FILTERS}"
_LATEST = f"""(
    SELECT thread_id FROM thread_scores WHERE {_IN_RANGE} ORDER BY arrived_at DESC LIMIT 1000
) latest"""
_INFLUENCE = "The share of the latest 1,000 threads in which each had the most attention."
_UNSEEN = "Threads that the model was trained on are left out."

DASHBOARD = dashboard(
    "model",
    "The model",
    bars(
        "Influence of the legs",
        columns("leg", "influence", "mean attention"),
        f"""
        SELECT leg, avg((place = 1)::int) AS influence, avg(attention) AS "mean attention"
        FROM {_LATEST}, LATERAL (
            SELECT leg, attention, row_number() OVER (ORDER BY attention DESC) AS place
            FROM leg_explanations WHERE thread_id = latest.thread_id
        ) legs GROUP BY 1 ORDER BY 3 DESC
        """,
        sideways=True,
        about=_INFLUENCE,
    ),
    bars(
        "Spread of the scores",
        columns("score", "threads"),
        f"""
        SELECT (step * 5) || '%' AS score, coalesce(threads, 0) AS threads
        FROM generate_series(0, 19) step LEFT JOIN (
            SELECT least(floor(p_rumor * 20)::int, 19) AS step, count(*) AS threads
            FROM thread_scores WHERE {_IN_RANGE} GROUP BY 1
        ) counted USING (step) ORDER BY step
        """,
    ),
    table(
        "Influence of the features, within their leg",
        columns("leg", "feature", "influence", "mean size of effect"),
        f"""
        SELECT leg, label AS feature, avg((place = 1)::int) AS influence,
               avg(abs(effect)) AS "mean size of effect"
        FROM {_LATEST}, LATERAL (
            SELECT leg, label, effect,
                   row_number() OVER (PARTITION BY leg ORDER BY attention DESC) AS place
            FROM feature_explanations WHERE thread_id = latest.thread_id
        ) features GROUP BY 1, 2 ORDER BY 3 DESC, 4 DESC
        """,
        about=_INFLUENCE,
    ),
    table(
        "Against labels",
        columns("event", "labeled", "trained on", "precision", "recall"),
        f"""
        SELECT coalesce(event, origin) AS event,
               count(*) FILTER (WHERE NOT trained_on) AS labeled,
               count(*) FILTER (WHERE trained_on) AS "trained on",
               avg(is_rumor::int)
                   FILTER (WHERE NOT trained_on AND status = 'raised') AS precision,
               avg((status IS NOT DISTINCT FROM 'raised')::int)
                   FILTER (WHERE NOT trained_on AND is_rumor) AS recall
        FROM thread_scores JOIN labels USING (thread_id) LEFT JOIN alerts USING (thread_id)
        WHERE {_IN_RANGE} GROUP BY 1 ORDER BY 1
        """,
        width=12,
        about=f"Only alerts that still stand count. {_UNSEEN}",
    ),
    table(
        "Against people's verdicts",
        columns("origin", "judged claims", "precision"),
        f"""
        SELECT origin, count(*) AS "judged claims",
               avg((verdict <> 'not-rumor')::int) AS precision
        FROM claims JOIN thread_scores USING (thread_id)
        WHERE verdict IS NOT NULL AND NOT trained_on AND {_IN_RANGE} GROUP BY 1 ORDER BY 1
        """,
        width=12,
        about=f"People choose what to judge, so this is no random sample. {_UNSEEN}",
    ),
)
