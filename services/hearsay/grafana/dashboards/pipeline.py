"""The pipeline: rates, lag, latency and dead letters. Workers serve all origins alike."""

from hearsay.grafana.panels import (
    CHOSEN,
    COUNT,
    NUMBER,
    SECONDS,
    TEXT,
    TIME,
    dashboard,
    series,
    stat,
    table,
)

_STAGES = ("aggregator", "features", "scorer")
_TIME = "$__timeGroup(sampled_at, $__interval) AS time"
_SAMPLES = "FROM pipeline_samples WHERE $__timeFilter(sampled_at) GROUP BY 1 ORDER BY 1"


def _by_stage(expression: str) -> str:
    columns = (f"{expression.format(f'(WHERE stage = {stage!r})')} AS {stage}" for stage in _STAGES)
    return f"SELECT {_TIME}, {', '.join(columns)} {_SAMPLES}"


DASHBOARD = dashboard(
    "pipeline",
    "The pipeline",
    [
        stat(
            "Stalls", COUNT, "SELECT count(*) AS value FROM stalls", "`hearsay status` names them."
        ),
        stat("Due threads", COUNT, "SELECT due_threads AS value FROM backlog"),
        stat("Undelivered messages", COUNT, "SELECT undelivered_messages AS value FROM backlog"),
        stat("Dead letters", COUNT, "SELECT dead_letters AS value FROM backlog"),
        series(
            "Messages a second",
            dict.fromkeys(_STAGES, NUMBER),
            _by_stage("sum(handled) FILTER {} * 1000.0 / $__interval_ms"),
        ),
        series(
            "Lag",
            dict.fromkeys(_STAGES, COUNT),
            _by_stage("max(lag) FILTER {}"),
            about="Messages that wait in each stage's topic. The embedded runner has none.",
        ),
        series(
            "From the aggregator to a stored score",
            {"mean": SECONDS, "longest": SECONDS},
            f"""
            SELECT {_TIME},
                   sum(latency_sum) / nullif(sum(handled) FILTER (WHERE stage = 'scorer'), 0)
                   AS mean, max(latency_max) AS longest {_SAMPLES}
            """,
        ),
        series(
            "New threads of the chosen origins and events",
            {"threads": COUNT},
            f"""
            SELECT $__timeGroup(arrived_at, $__interval) AS time, count(*) AS threads
            FROM thread_scores WHERE $__timeFilter(arrived_at) AND {CHOSEN} GROUP BY 1 ORDER BY 1
            """,
            as_bars=True,
        ),
        table(
            "Workers",
            {"stage": TEXT, "state": TEXT, "seen": TIME, "host": TEXT, "model": TEXT},
            """
            SELECT stage, state, seen_at AS seen, host, model_version AS model
            FROM worker_status ORDER BY 1, 3 DESC
            """,
            width=12,
        ),
        table(
            "Latest dead letters",
            {"failed": TIME, "stage": TEXT, "location": TEXT, "reason": TEXT},
            """
            SELECT failed_at AS failed, stage, location, reason FROM dead_letters
            WHERE $__timeFilter(failed_at) ORDER BY 1 DESC LIMIT 100
            """,
            width=12,
        ),
    ],
    since="6h",
)
