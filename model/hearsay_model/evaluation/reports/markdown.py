"""Tables of figures in Markdown, aligned so that they also read well as plain text."""

import re
from collections.abc import Iterable, Mapping

from tabulate import tabulate

from hearsay_model.evaluation.results import Estimate, Performance, Summary

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]")
TITLES = {
    "macro_f1": "Macro-F1",
    "macro_f1_at_half": "Macro-F1 at 50%",
    "auc": "AUC",
    "ece": "ECE",
    "precision": "Precision",
    "recall": "Recall",
    "false_alarms": "False alarms",
    "accuracy": "Accuracy",
}


def escape(text: str) -> str:
    """Escape markup and control characters, since users name the events, legs and folders."""
    line = "".join(each if each.isprintable() else " " for each in text)
    return _MARKUP.sub(r"\\\g<0>", line)


def figure(value: Estimate | float | None) -> str:
    if not isinstance(value, Estimate):
        return "-" if value is None else f"{value:.3f}"
    return f"{value.mean:.3f}" if value.sd is None else f"{value.mean:.3f} ± {value.sd:.3f}"


def table(header: Iterable[str], rows: Iterable[Iterable[str | Estimate | float | None]]) -> str:
    """Return a table in which text is escaped, an integer is a count, and the rest are figures."""
    head, *body = ([_cell(value) for value in row] for row in (header, *rows))
    return tabulate(body, head, "github", disable_numparse=True, preserve_whitespace=True)


def _cell(value: str | Estimate | float | None) -> str:
    if isinstance(value, str):
        return escape(value)
    return f"{value:,}" if isinstance(value, int) else figure(value)


def summaries(title: str, by_name: Mapping[str, Summary]) -> str:
    """Return a table with a row for each name, and a column for each measure that any has."""
    measures = [key for key in TITLES if any(each.get(key) for each in by_name.values())]
    rows = ([name, *map(each.get, measures)] for name, each in by_name.items())
    return table([title, *(TITLES[key] for key in measures)], rows)


def pooled(models: Mapping[str, Performance]) -> str:
    return summaries("Model", {name: each.pooled for name, each in models.items()})


def f1_by_event(models: Mapping[str, Performance]) -> str:
    columns = [each.events for each in models.values()]
    rows = ([event, *(each[event]["macro_f1"] for each in columns)] for event in columns[0])
    return table(["Macro-F1 by event", *models], rows)
