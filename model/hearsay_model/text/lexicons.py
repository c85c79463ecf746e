"""Ratings of words: sentiment and psycholinguistic norms."""

import gzip
from functools import cache
from pathlib import Path

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

NORMS = ("familiarity", "concreteness", "imageability", "age_of_acquisition")
NORMS_FILE = Path(__file__).with_name("predicted_norms.csv.gz")


def polarity_of(word: str) -> float:
    """From -4 to 4, by VADER's lexicon. A word that it lacks counts as 0."""
    return _polarities().get(word, 0.0)


def norms_of(word: str) -> list[float]:
    """Each of NORMS, or nothing if the table lacks the word."""
    ratings = _predicted_norms().get(word)
    return list(map(float, ratings.split(","))) if ratings else []


@cache
def _polarities() -> dict[str, float]:
    return dict(SentimentIntensityAnalyzer().lexicon)


@cache
def _predicted_norms() -> dict[str, str]:
    _header, *lines = gzip.decompress(NORMS_FILE.read_bytes()).decode().splitlines()
    return dict(line.split(",", 1) for line in lines)
