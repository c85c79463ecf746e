"""The dashboards' queries as Grafana would send them, for the tests and the benchmark."""

import re
from collections.abc import Iterator, Mapping, Sequence

from hearsay.grafana.dashboards import DASHBOARDS
from hearsay.grafana.rules import RULES

_INTERVAL_SECONDS = 60


def expand(sql: str, variables: Mapping[str, Sequence[str]], since: str = "7d") -> str:
    def quoted(match: re.Match[str]) -> str:
        return ",".join("'{}'".format(each.replace("'", "''")) for each in variables[match[1]])

    step = _INTERVAL_SECONDS
    for pattern, replacement in (
        (r"\$__timeFilter\((\w+)\)", rf"\1 BETWEEN now() - interval '{since}' AND now()"),
        (r"\$__timeGroup\((\w+), \$__interval\)", rf"floor(extract(epoch from \1)/{step})*{step}"),
        (r"\$__interval_ms", str(1_000 * step)),
    ):
        sql = re.sub(pattern, replacement, sql)
    return re.sub(r"\$\{(\w+):sqlstring\}", quoted, sql)


def queries() -> Iterator[tuple[str, str]]:
    """Yield the name and the SQL of every variable, panel and rule."""
    for board in DASHBOARDS:
        for variable in board["templating"]["list"]:
            if variable["query"]:
                yield f"{board['title']}: {variable['label']}", variable["query"]
        for panel in board["panels"]:
            yield f"{board['title']}: {panel['title']}", panel["targets"][0]["rawSql"]
    for rule in RULES:
        yield rule["title"], rule["data"][0]["model"]["rawSql"]
