"""Grafana's alert rules. No query has a `$`, which provisioning could take for a variable."""

from hearsay.grafana.data_source import DATA_SOURCE, FOLDER, Json, sql_query

GROUP = "Hearsay"
_EXPRESSIONS = {"type": "__expr__", "uid": "__expr__"}


def _rule(uid: str, title: str, summary: str, sql: str, if_it_fails: str) -> Json:
    """Build a rule that fires while its query's one value is above 0."""
    above_zero = {
        "refId": "B",
        "datasource": _EXPRESSIONS,
        "type": "threshold",
        "expression": "A",
        "conditions": [{"evaluator": {"type": "gt", "params": [0]}}],
    }
    span = {"relativeTimeRange": {"from": 600, "to": 0}}
    return {
        "uid": uid,
        "title": title,
        "orgID": 1,
        "folderUID": FOLDER["uid"],
        "ruleGroup": GROUP,
        "condition": "B",
        "for": "1m",
        "noDataState": "OK",
        "execErrState": if_it_fails,
        "annotations": {"summary": summary},
        "data": [
            {"refId": "A", "datasourceUid": DATA_SOURCE["uid"], "model": sql_query(sql), **span},
            {"refId": "B", "datasourceUid": _EXPRESSIONS["uid"], "model": above_zero, **span},
        ],
    }


RULES = [
    _rule(
        "hearsay-surge",
        "A surge of rumors",
        "In 15 minutes, 10 or more live threads raised an alert: three times the day's usual rate.",
        """
        SELECT CASE WHEN recent >= 10 AND recent > 3 * earlier / 95.0 THEN recent ELSE 0 END
               AS value
        FROM (
            SELECT count(*) FILTER (WHERE raised_at > now() - interval '15 min') AS recent,
                   count(*) FILTER (WHERE raised_at <= now() - interval '15 min') AS earlier
            FROM alerts JOIN thread_scores USING (thread_id)
            WHERE live AND raised_at > now() - interval '1 day'
        ) counted
        """,
        if_it_fails="OK",
    ),
    _rule(
        "hearsay-stalled",
        "The pipeline is stalled",
        "Work is waiting and not getting done, or Postgres is down. `hearsay status` says which.",
        "SELECT count(*) AS value FROM stalls",
        if_it_fails="Alerting",
    ),
]
