"""Vocabulary richness and readability. A text with no words has neither."""

import math
from collections import Counter
from functools import cache

from cachetools import LRUCache
from pyphen import Pyphen
from textstat.textstat import textstatistics

from hearsay_model.text.words import CACHED_WORDS

# For "en" or "en_US", textstat downloads a pronouncing dictionary. With this spelling it counts
# syllables by Pyphen's hyphenation, which comes with the package.
_LANGUAGE = "en-US"


def richness(words: list[str]) -> list[float | None]:
    """Honoré's statistic, Sichel's measure, Brunet's measure and the type-token ratio."""
    if not words:
        return [None] * 4
    frequencies = list(Counter(words).values())
    tokens, types = len(words), len(frequencies)
    # Honoré divides by 1 - once/types, which is 0 when no word repeats, as in most posts.
    # One more type in that ratio keeps it finite.
    honore = 100 * math.log(tokens) / (1 - frequencies.count(1) / (types + 1))
    return [honore, frequencies.count(2) / types, tokens ** (types**-0.165), types / tokens]


def readability(cleaned: str, words: list[str]) -> list[float | None]:
    """Return the Automated Readability Index and the Flesch-Kincaid grade."""
    if not words:
        return [None] * 2
    statistics = _statistics()
    return [
        statistics.automated_readability_index(cleaned),
        statistics.flesch_kincaid_grade(cleaned),
    ]


@cache
def _statistics() -> textstatistics:
    # Pyphen shares one dictionary for each language, and would keep every word that it has seen.
    Pyphen(lang=_LANGUAGE).hd.cache = LRUCache(CACHED_WORDS)
    statistics = textstatistics()
    statistics.set_lang(_LANGUAGE)
    return statistics
