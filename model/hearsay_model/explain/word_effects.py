"""The effect of each word of a source, found by taking the word out and scoring again."""

import math
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from hearsay_shared.labels import Veracity
from hearsay_shared.scores import Head, Score, WordEffect
from hearsay_shared.threads import Window

MOST_PASSES = 60
"""A longer source is taken out a few words at a time."""


def word_effects(
    window: Window, head: Head, score: Callable[[Sequence[Window]], list[Score]]
) -> list[WordEffect]:
    """Return the effects in the text's order. Words interact, so these need not add up."""
    source, *replies = window
    if not (words := source.text.split()):
        return []
    size = math.ceil(len(words) / MOST_PASSES)
    starts = range(0, len(words), size)
    texts = [" ".join(words[:start] + words[start + size :]) for start in starts]
    whole, *cut = score([window, *((replace(source, text=text), *replies) for text in texts)])

    def log_odds(each: Score) -> float:
        if head is Head.RUMOR:
            return _log(each.p_rumor) - _log(1 - each.p_rumor)
        logs = dict(zip(Veracity, map(_log, each.chances), strict=True))
        return logs.pop(whole.leaning) - sum(logs.values()) / len(logs)

    return [
        WordEffect(" ".join(words[start : start + size]), log_odds(whole) - log_odds(each))
        for start, each in zip(starts, cut, strict=True)
    ]


def _log(probability: float) -> float:
    return math.log(max(probability, 1e-15))
