"""Vocabulary richness and readability. A text with no words has neither."""

import math
import re
from collections import Counter

from hearsay_model.matrix import Floats

_SENTENCE_END = re.compile(r"[.!?]+(?: |\Z)")
_SHORTEST_SENTENCE = 3
"""In words. Less is an abbreviation or an exclamation."""
_VOWELS = re.compile(r"[aeiouy]+")
_SILENT_E = re.compile(r"(?:[^aeiouyl]e|[aeiouy]le|[^aeiouydt]ed|[^aeiouycghlsxz]es)\Z")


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


def words_per_sentence(cleaned: str, words: list[str]) -> float:
    parts = _SENTENCE_END.split(cleaned)
    return len(words) / max(sum(part.count(" ") + 1 >= _SHORTEST_SENTENCE for part in parts), 1)


def readability(sentence_length: Floats, letters: Floats, syllables: Floats) -> list[Floats]:
    """The Automated Readability Index and the Flesch-Kincaid grade, from each text's means."""
    return [
        4.71 * letters + 0.5 * sentence_length - 21.43,
        0.39 * sentence_length + 11.8 * syllables - 15.59,
    ]


def syllables(word: str) -> int:
    """Runs of vowels, less a silent e. A hyphenation dictionary takes many times as long."""
    return max(len(_VOWELS.findall(word)) - bool(_SILENT_E.search(word)), 1)
