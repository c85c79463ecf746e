"""The reasons for a thread's score, in words for an analyst."""

from collections.abc import Iterator

from msgspec.structs import replace

from hearsay_shared.labels import Kind
from hearsay_shared.scores import ENGLISH, FeatureEffect, FlatScore, Head, ModelInfo, Score

_LEAST_EFFECT = 0.05
_MOST_REASONS = 3
_CLEAR_SHARE = 0.25
_KINDS = {
    Kind.NO_CLAIM: "Makes no checkable claim",
    Kind.ESTABLISHED: "Reports something that is routine or on the record",
    Kind.UNCONFIRMED: "Passes on an unconfirmed report",
    Kind.DUBIOUS: "Makes a dubious claim",
    Kind.REFUTATION: "Denies or corrects a claim",
}
# A thread can alert although its source's kind is no rumor, or is unknown.
_DESPITE_KIND = {
    None: "What it says resembles earlier rumors",
    Kind.NO_CLAIM: "Makes no plain claim, but resembles earlier rumors",
    Kind.ESTABLISHED: "Reads as news, but resembles reports that were not yet confirmed",
}
_WORDING_LEGS = ("latent", "reading", "handcrafted", "cues")
"""The legs that read the wording, which the first reason already covers."""
_REPLIES = "conversation"
_SUBJECTS = {_REPLIES: "The replies", "user": "The accounts' profiles"}


def explain(flat: FlatScore, model: ModelInfo, text: str, head: Head = Head.RUMOR) -> Score:
    """Unfold a score, and add its quote and its reasons. `text` is that of the thread's source."""
    score = flat.unfold(model.legs)
    if score.language != ENGLISH:
        return replace(score, reasons=["Is not in English, so the score means little"])
    alerts = model.alerts_on(score)
    has_quote = alerts or score.kind not in (Kind.NO_CLAIM, Kind.ESTABLISHED)
    quote = flat.quote.find(text) if flat.quote and has_quote else None
    if alerts and score.kind in _DESPITE_KIND:
        first = _DESPITE_KIND[score.kind]
    else:
        first = _KINDS[score.kind] if score.kind else "What it says is unlike most earlier rumors"
    reasons = [f"{first}: '{quote}'" if quote else first]
    if head is Head.RUMOR:  # The other head's effects say nothing of the score.
        reasons += _further_reasons(score, model)
    return replace(score, quote=quote, reasons=reasons[:_MOST_REASONS])


def _further_reasons(score: Score, model: ModelInfo) -> Iterator[str]:
    """Yield a reason for the replies, the profiles and each custom leg, the strongest first."""
    effects = {leg.leg: leg.effect for leg in score.legs if leg.leg not in _WORDING_LEGS}
    # A reply acts through every leg, and not only through the one that is about replies.
    effects[_REPLIES] = sum(post.effect for post in score.posts[1:])
    labels = {leg.name: leg.label for leg in model.legs}
    for leg, effect in sorted(effects.items(), key=lambda pair: -abs(pair[1])):
        if abs(effect) < _LEAST_EFFECT:
            break
        subject = _SUBJECTS.get(leg) or f"Measures of {labels[leg]}"
        lead = f"{subject} {'raise' if effect > 0 else 'lower'} the score"
        # Only a feature that did a fair part of the pushing can stand for it.
        parts = [each for each in score.features if each.leg == leg and each.effect / effect > 0.2]
        parts.sort(key=lambda each: -abs(each.effect))
        details = map(_describe_replies if leg == _REPLIES else _describe_profile, parts)
        found = next(filter(None, details), None) if leg in _SUBJECTS else None
        if leg == _REPLIES and not found:
            found = f"they are {'like' if effect > 0 else 'unlike'} those that earlier rumors drew"
        yield f"{lead}: {found}" if found else lead


def _describe_replies(part: FeatureEffect) -> str | None:
    mean = part.reply_mean
    verb = {"deny": "deny", "query": "question", "support": "back"}.get(part.feature)
    if mean is not None and verb and mean >= _CLEAR_SHARE:
        return f"{'most' if mean > 0.5 else 'some'} seem to {verb} it"
    if mean is not None and part.feature == "delay":
        pace = f"{mean / 60:,.0f} hours" if mean >= 90 else f"{max(mean, 2):.0f} minutes"
        return f"they came {'within' if mean < 2 else 'after about'} {pace}"
    return None


def _describe_profile(part: FeatureEffect) -> str | None:
    match part.feature, part.value:
        case "followers", float(count):
            return f"the author has {count:,.0f} follower{'' if count == 1 else 's'}"
        case "account_age", float(days) if days < 2:
            return "the author's account is brand new"
        case "account_age", float(days):
            age = f"{days / 365.25:.0f} years" if days >= 730 else f"{days:.0f} days"
            return f"the author's account is {age} old"
        case "verified", float(verified):
            return f"the author is {'' if verified else 'not '}verified"
    return None
