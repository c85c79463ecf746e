"""Vocabulary richness and readability. A text with no words has neither."""

import math
from collections import Counter
from functools import lru_cache

import pyphen
import textstat

_HYPHENATOR = pyphen.Pyphen(lang="en_US")


def richness(words: list[str]) -> list[float | None]:
    """Honoré's statistic, Sichel's measure, Brunet's measure and the type-token ratio."""
    if not words:
        return [None] * 4
    frequencies = Counter(words)
    tokens, types = len(words), len(frequencies)
    types_by_frequency = Counter(frequencies.values())
    # Honoré divides by 1 - once/types, which is 0 when no word repeats, as in most posts.
    # One more type in that ratio keeps it finite.
    honore = 100 * math.log(tokens) / (1 - types_by_frequency[1] / (types + 1))
    return [honore, types_by_frequency[2] / types, tokens ** (types**-0.165), types / tokens]


def readability(cleaned: str, words: list[str]) -> list[float | None]:
    """The Automated Readability Index and the Flesch-Kincaid grade."""
    if not words:
        return [None] * 2
    # textstat's own Flesch-Kincaid downloads a dictionary to count syllables.
    words_per_sentence = len(words) / textstat.sentence_count(cleaned)
    syllables_per_word = sum(map(_syllables, words)) / len(words)
    grade = 0.39 * words_per_sentence + 11.8 * syllables_per_word - 15.59
    return [textstat.automated_readability_index(cleaned), grade]


@lru_cache(maxsize=100_000)
def _syllables(word: str) -> int:
    count = len(_HYPHENATOR.positions(word)) + 1
    _HYPHENATOR.hd.cache.clear()  # pyphen would keep every word that it has ever seen.
    return count
