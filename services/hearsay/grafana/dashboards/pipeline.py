"""The pipeline's dashboard: rates, lag, latency and dead letters. Workers serve every origin."""

from hearsay.grafana.panels import COUNT, FILTERS, NUMBER, columns, dashboard, series, stat, table

_STAGES = ("aggregator", "features", "scorer")
_TIME = "$__timeGroup(sampled_at, $__interval) AS time"
_SAMPLES = "FROM pipeline_samples WHERE $__timeFilter(sampled_at) GROUP BY 1 ORDER BY 1"


def _by_stage(expression: str) -> str:
    parts = (f"{expression.format(f'(WHERE stage = {stage!r})')} AS {stage}" for stage in _STAGES)
    return f"SELECT {_TIME}, {', '.join(parts)} {_SAMPLES}"


DASHBOARD = dashboard(
    "pipeline",
    "The pipeline",
    stat("Stalls", "SELECT count(*) AS value FROM stalls", "`hearsay status` names them."),
    stat("Due threads", "SELECT due_threads AS value FROM backlog"),
    stat("Undelivered messages", "SELECT undelivered_messages AS value FROM backlog"),
    stat("Dead letters", "SELECT dead_letters AS value FROM backlog"),
    series(
        "Records a second",
        dict.fromkeys(_STAGES, NUMBER),
        _by_stage("sum(handled) FILTER {} * 1000.0 / $__interval_ms"),
    ),
    series(
        "Lag",
        dict.fromkeys(_STAGES, COUNT),
        _by_stage("max(lag) FILTER {}"),
        about="Records that wait in each stage's topic. The embedded runner has none.",
    ),
    series(
        "From the aggregator to a stored score",
        columns("mean", "longest"),
        f"""
        SELECT {_TIME},
               sum(latency_sum) / nullif(sum(handled) FILTER (WHERE stage = 'scorer'), 0)
               AS mean, max(latency_max) AS longest {_SAMPLES}
        """,
    ),
    series(
        "New threads of the chosen origins and events",
        columns("threads"),
        f"""
        SELECT $__timeGroup(arrived_at, $__interval) AS time, count(*) AS threads
        FROM thread_scores WHERE $__timeFilter(arrived_at) AND {FILTERS} GROUP BY 1 ORDER BY 1
        """,
        as_bars=True,
    ),
    table(
        "Workers",
        columns("stage", "state", "seen", "host", "model"),
        """
        SELECT stage, state, seen_at AS seen, host, model_version AS model
        FROM worker_status ORDER BY 1, 3 DESC
        """,
        width=12,
    ),
    table(
        "Latest dead letters",
        columns("failed", "stage", "location", "reason"),
        """
        SELECT failed_at AS failed, stage, location, reason FROM dead_letters
        WHERE $__timeFilter(failed_at) ORDER BY 1 DESC LIMIT 100
        """,
        width=12,
    ),
    since="6h",
)
