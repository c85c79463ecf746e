"""Tables of figures in Markdown, aligned so that they also read well as plain text."""

import re
from collections.abc import Mapping, Sequence

from hearsay_model.evaluation.results import Judged, Spread, Summary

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
    """Names of events, legs and folders come from users, and stay text."""
    line = "".join(each if each.isprintable() else " " for each in text)
    return _MARKUP.sub(r"\\\g<0>", line)


def figure(value: Spread | float | None) -> str:
    if not isinstance(value, Spread):
        return "-" if value is None else f"{value:.3f}"
    return f"{value.mean:.3f}" if value.sd is None else f"{value.mean:.3f} ± {value.sd:.3f}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    head, *body = [list(map(escape, row)) for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(head, *body, strict=True)]
    rule = ["-" * width for width in widths]
    lines = (map(str.ljust, row, widths) for row in (head, rule, *body))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def summaries(title: str, rows: Mapping[str, Summary]) -> str:
    """A row for each name, and a column for each measure that any of them has."""
    measures = [name for name in TITLES if any(each.get(name) for each in rows.values())]
    return table(
        [title, *(TITLES[name] for name in measures)],
        [[name, *(figure(each[key]) for key in measures)] for name, each in rows.items()],
    )


def pooled(models: Mapping[str, Judged]) -> str:
    return summaries("Model", {name: each.pooled for name, each in models.items()})


def by_event(models: Mapping[str, Judged], measure: str) -> str:
    events = next(iter(models.values())).events
    return table(
        [f"{TITLES[measure]} by event", *models],
        [
            [event, *(figure(each.events[event][measure]) for each in models.values())]
            for event in events
        ],
    )
