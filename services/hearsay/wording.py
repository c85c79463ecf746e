"""A score's parts in plain words."""

from urllib.parse import quote

from hearsay.terminal import counted
from hearsay_shared.scores import Feature, FeatureEffect, ModelInfo, Score, Tokens, Unit

TOP_REASONS = 3
_LEAST_EFFECT = 0.02


def thread_path(thread_id: str) -> str:
    """A thread's page in the console."""
    return f"/threads/{quote(thread_id, safe='')}"


def reasons(score: Score, model: ModelInfo) -> list[str]:
    """What pushed hardest toward rumor."""
    over_posts = {leg.name: leg.label for leg in model.legs if leg.tokens is Tokens.POSTS}
    declared = model.features
    found = [
        (each.effect, f"{over_posts[each.leg]} resembles earlier rumors")
        for each in score.legs
        if each.leg in over_posts
    ]
    found += [
        (each.effect, _reason(each, declared[each.leg, each.feature])) for each in score.features
    ]
    found = sorted(((e, words) for e, words in found if words and e >= _LEAST_EFFECT), reverse=True)
    return [words[0].upper() + words[1:] for _, words in found[:TOP_REASONS]]


def _reason(effect: FeatureEffect, feature: Feature) -> str:
    """Empty for something that the post lacks, which a reader could not check."""
    if effect.value is None:
        mean = effect.reply_mean
        return f"{feature.label}: {amount(mean, feature.unit)} over the replies" if mean else ""
    if not effect.value:
        return ""
    if feature.unit is Unit.FLAG:
        return feature.label
    return f"{feature.label}: {amount(effect.value, feature.unit)}"


def values_of(effect: FeatureEffect, unit: Unit) -> tuple[str, str]:
    """The source's value and the replies' mean, each empty if it is missing."""
    source, replies = (
        "" if v is None else amount(v, unit) for v in (effect.value, effect.reply_mean)
    )
    if unit is Unit.FLAG and effect.value is not None:
        source = "yes" if effect.value else "no"
    return source, replies


def amount(value: float, unit: Unit) -> str:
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
