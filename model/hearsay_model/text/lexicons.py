"""Measures that average a rating of each word: sentiment and psycholinguistic norms."""

import csv
import gzip
from functools import cache
from pathlib import Path

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

NORMS = ("familiarity", "concreteness", "imageability", "age_of_acquisition")
NORMS_FILE = Path(__file__).with_name("predicted_norms.csv.gz")


def sentiment(words: list[str]) -> float | None:
    """The mean polarity of the words in VADER's lexicon, from -4 to 4. Others count as 0."""
    polarities = _polarities()
    return sum(polarities.get(word, 0.0) for word in words) / len(words) if words else None


def norms(words: list[str]) -> list[float | None]:
    """The mean of each of NORMS over the words that the table has."""
    table = _predicted_norms()
    known = [table[word] for word in words if word in table]
    if not known:
        return [None] * len(NORMS)
    return [sum(column) / len(known) for column in zip(*known, strict=True)]


@cache
def _polarities() -> dict[str, float]:
    return dict(SentimentIntensityAnalyzer().lexicon)


@cache
def _predicted_norms() -> dict[str, tuple[float, ...]]:
    with gzip.open(NORMS_FILE, "rt", encoding="utf-8", newline="") as file:
        _header, *rows = csv.reader(file)
    return {word: tuple(map(float, ratings)) for word, *ratings in rows}
