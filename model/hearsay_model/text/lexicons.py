"""The tables that rate words: sentiment and psycholinguistic norms."""

import csv
import gzip
from functools import cache
from pathlib import Path

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

NORMS = ("familiarity", "concreteness", "imageability", "age_of_acquisition")
NORMS_FILE = Path(__file__).with_name("predicted_norms.csv.gz")


@cache
def load_polarities() -> dict[str, float]:
    """Return VADER's sentiment for each word that it knows, from -4 to 4."""
    return dict(SentimentIntensityAnalyzer().lexicon)


@cache
def load_norms() -> dict[str, tuple[float, ...]]:
    """Return each word's predicted ratings, in the order of NORMS."""
    with gzip.open(NORMS_FILE, "rt", encoding="utf-8") as file:
        next(rows := csv.reader(file))  # The header.
        return {word: tuple(map(float, ratings)) for word, *ratings in rows}
