"""The words and the order in which the terminal, the console and messages show scores and times."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TypeVar
from urllib.parse import quote

from hearsay.display.terminal import counted
from hearsay_shared import scores
from hearsay_shared.labels import Kind
from hearsay_shared.scores import FeatureEffect, ModelInfo, Score, Unit

Part = TypeVar("Part", scores.LegEffect, FeatureEffect, scores.PostEffect, scores.WordEffect)


def strongest_first(parts: Iterable[Part]) -> list[Part]:
    return sorted(parts, key=lambda part: -abs(part.effect))


def headline(score: Score, model: ModelInfo) -> str:
    if score.kind is Kind.REFUTATION:
        return "A refutation, which raises no alert"
    return "Likely rumor" if model.alerts_on(score) else "Below the alert threshold"


def utc_time(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def utc_span(start: datetime, end: datetime) -> str:
    return f"{utc_time(start).removesuffix(' UTC')} to {utc_time(end)}"


def thread_path(thread_id: str) -> str:
    """Return the path of a thread's page in the console."""
    return f"/threads/{quote(thread_id, safe='')}"


def values_of(effect: FeatureEffect, unit: Unit) -> tuple[str, str]:
    """Return the source's value and the replies' mean, each empty if it is missing."""
    source, replies = (
        "" if v is None else _amount(v, unit) for v in (effect.value, effect.reply_mean)
    )
    if unit is Unit.FLAG and effect.value is not None:
        source = "yes" if effect.value else "no"
    return source, replies


def _amount(value: float, unit: Unit) -> str:
    if unit is Unit.SHARE:
        return f"{value:.0%}"
    if unit is Unit.MINUTES:
        return f"{value / 60:,.1f} hours" if value >= 90 else counted(round(value), "minute")
    if unit is Unit.FLAG:
        return f"{value:.0%} yes"
    if unit is Unit.DAYS:
        return f"{value / 365.25:.1f} years" if value >= 365 else counted(round(value), "day")
    if unit is Unit.COUNT:
        return f"{value:,.0f}" if value >= 10 or value.is_integer() else f"{value:.1f}"
    return f"{value:z,.2f}"
