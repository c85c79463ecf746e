"""Builders of panels and dashboards. Tests check that each query returns its panel's columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hearsay.grafana.data_source import DATA_SOURCE, Json, sql_query

FILTERS = """
    origin = ANY(ARRAY[${origin:sqlstring}]::text[])
    AND coalesce(event, '(none)') = ANY(ARRAY[${event:sqlstring}]::text[])
"""
"""The SQL condition that applies a dashboard's origin and event filters to `thread_scores`."""

TEXT = "string"
"""The unit of text. Without it, Grafana rounds an id that looks like a number."""
COUNT, NUMBER, _SHARE, _SECONDS, _TIME = "locale", "none", "percentunit", "s", "dateTimeAsIso"
_THREAD = "thread"
"""Text that links to the thread's dashboard."""
_NAMES_BY_UNIT = {
    COUNT: "threads, posts, reach, alerts, claims, revision, labeled, trained on, judged claims",
    NUMBER: "effect, mean size of effect, source, replies",
    _SHARE: "rumor, influence, attention, mean attention, precision, recall",
    _SECONDS: "mean, longest",
    _TIME: "raised, posted, seen, failed",
    _THREAD: "thread",
}
_UNITS = {name: unit for unit, names in _NAMES_BY_UNIT.items() for name in names.split(", ")}

Columns = Mapping[str, str]

_GRID_WIDTH = 24
_LEGEND = {"displayMode": "list", "placement": "bottom", "showLegend": True, "calcs": []}
_CHART = {"legend": _LEGEND, "tooltip": {"mode": "multi", "sort": "none"}}
_THREAD_LINK = "/d/hearsay-thread?var-thread=${__value.raw:percentencode}"


@dataclass(frozen=True)
class Panel:
    """A panel before it is placed on a dashboard."""

    kind: str
    title: str
    columns: Columns
    sql: str
    options: Json
    custom: Json
    width: int
    height: int
    about: str = ""


def columns(*names: str, **unusual_units: str) -> Columns:
    """Pair each column with the unit that its name has on every dashboard, or else with TEXT."""
    return {name: _UNITS.get(name, TEXT) for name in names} | unusual_units


def stat(title: str, sql: str, about: str = "") -> Panel:
    """Build a panel that shows one count, from a column named `value`."""
    options = {
        "graphMode": "none",
        "colorMode": "none",
        "justifyMode": "auto",
        "textMode": "value",
        "wideLayout": True,
        "showPercentChange": False,
        "percentChangeColorMode": "standard",
        "orientation": "auto",
        "reduceOptions": {"calcs": ["lastNotNull"]},
    }
    return Panel("stat", title, {"value": COUNT}, sql, options, {}, 6, 4, about)


def table(
    title: str, columns: Columns, sql: str, width: int = 24, height: int = 10, about: str = ""
) -> Panel:
    """Build a table of plain cells, which escape their text. A Markdown cell would not."""
    options = {"frameIndex": 0, "showHeader": True}
    custom = {"align": "auto", "cellOptions": {"type": "auto"}, "inspect": True}
    return Panel("table", title, columns, sql, options, custom, width, height, about)


def series(title: str, columns: Columns, sql: str, as_bars: bool = False, about: str = "") -> Panel:
    """Build a chart over the time range, from a column named `time` and the given ones."""
    custom = {"drawStyle": "bars" if as_bars else "line", "fillOpacity": 60 if as_bars else 10}
    return Panel("timeseries", title, {"time": _TIME, **columns}, sql, _CHART, custom, 12, 8, about)


def trend(title: str, columns: Columns, sql: str, about: str = "") -> Panel:
    """Build a line chart over the first column, whatever the time range."""
    options = {**_CHART, "xField": next(iter(columns))}
    custom = {"showPoints": "always", "lineWidth": 2}
    return Panel("trend", title, columns, sql, options, custom, 12, 8, about)


def bars(
    title: str, columns: Columns, sql: str, sideways: bool = False, width: int = 12, about: str = ""
) -> Panel:
    """Build a bar chart over the first column, whatever the time range."""
    options = {
        **_CHART,
        "xField": next(iter(columns)),
        "orientation": "horizontal" if sideways else "vertical",
        "xTickLabelRotation": 0,
        "xTickLabelMaxLength": 0,
        "xTickLabelSpacing": 0 if sideways else 100,
        "stacking": "none",
        "showValue": "never",
        "barWidth": 0.9,
        "groupWidth": 0.8,
        "fullHighlight": False,
    }
    return Panel("barchart", title, columns, sql, options, {"fillOpacity": 80}, width, 8, about)


def dashboard(
    name: str, title: str, *panels: Panel, since: str = "7d", boxes: Sequence[str] = ()
) -> Json:
    """Lay the panels out in rows. Time means arrival, so replayed posts show beside live ones."""
    placed: list[Json] = []
    x = y = row_height = 0
    for number, panel in enumerate(panels, 1):
        if x + panel.width > _GRID_WIDTH:
            x, y, row_height = 0, y + row_height, 0
        position = {"x": x, "y": y, "w": panel.width, "h": panel.height}
        placed.append({"id": number, "gridPos": position, **_panel(panel)})
        x, row_height = x + panel.width, max(row_height, panel.height)
    variables = [
        _filter("origin", "SELECT DISTINCT origin FROM thread_scores ORDER BY 1"),
        _filter("event", "SELECT DISTINCT coalesce(event, '(none)') FROM thread_scores ORDER BY 1"),
        *({"type": "textbox", "name": box, "label": box.title(), "query": ""} for box in boxes),
    ]
    siblings = {"type": "dashboards", "title": "Hearsay", "tags": ["hearsay"], "tooltip": ""}
    siblings_look = {"icon": "dashboard", "asDropdown": False, "targetBlank": False}
    return {
        "uid": f"hearsay-{name}",
        "title": title,
        "tags": ["hearsay"],
        "schemaVersion": 41,
        "timezone": "utc",
        "time": {"from": f"now-{since}", "to": "now"},
        "refresh": "1m",
        "annotations": {"list": []},
        "links": [{**siblings, **siblings_look, "includeVars": True, "keepTime": False}],
        "templating": {"list": variables},
        "panels": placed,
    }


def _panel(panel: Panel) -> Json:
    return {
        "type": panel.kind,
        "title": panel.title,
        "description": panel.about,
        "datasource": DATA_SOURCE,
        "targets": [sql_query(panel.sql)],
        "interval": "30s",
        "maxDataPoints": 200,
        "options": panel.options,
        "fieldConfig": {
            "defaults": {"custom": panel.custom} if panel.custom else {},
            "overrides": [_column(name, unit) for name, unit in panel.columns.items()],
        },
    }


def _column(name: str, unit: str) -> Json:
    settings: Json = {"unit": TEXT if unit == _THREAD else unit}
    if unit == _THREAD:
        settings["links"] = [{"title": "Open the thread", "url": _THREAD_LINK}]
    if unit == NUMBER:
        settings["decimals"] = 2
    properties = [{"id": key, "value": value} for key, value in settings.items()]
    return {"matcher": {"id": "byName", "options": name}, "properties": properties}


def _filter(name: str, sql: str) -> Json:
    return {
        "type": "query",
        "name": name,
        "label": name.title(),
        "datasource": DATA_SOURCE,
        "query": sql,
        "refresh": 2,  # With the time range, so that "All" takes in a new origin.
        "multi": True,
        "includeAll": True,
        "current": {"text": "All", "value": "$__all"},
    }
