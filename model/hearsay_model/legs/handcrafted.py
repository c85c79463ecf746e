"""The leg for how a post is written: 38 measures of grammar, tone, vocabulary and readability."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from statistics import fmean

from cachetools import LRUCache
from pyphen import Pyphen
from textstat.textstat import textstatistics

from hearsay_model.legs.leg import Leg, TextModels
from hearsay_model.matrix import Matrix
from hearsay_model.text.lexicons import NORMS
from hearsay_model.text.tokens import tokenize
from hearsay_model.text.words import CACHED_WORDS, clean
from hearsay_shared.posts import Post
from hearsay_shared.scores import Feature, Tokens, Unit

# The paper's table 1 names the first 15. The other 12 complete the nouns, verbs and question
# words, and add the commonest function words and interjections.
_TAGS = {
    "SYM": "symbols and emoji",
    "RB": "adverbs",
    "CD": "numbers",
    "JJ": "adjectives",
    "VBZ": "present-tense verbs like 'says'",
    "MD": "modal verbs like 'may'",
    "PRP": "personal pronouns",
    "NNP": "names",
    "NNS": "plural nouns",
    "WRB": "question words like 'why'",
    "CC": "conjunctions like 'and'",
    "VBG": "verbs in -ing",
    "VB": "base-form verbs",
    "PDT": "words like 'all' in 'all the'",
    "VBD": "past-tense verbs",
    "NN": "singular nouns",
    "NNPS": "plural names",
    "VBN": "past participles like 'taken'",
    "VBP": "present-tense verbs like 'are'",
    "DT": "determiners like 'the'",
    "IN": "prepositions",
    "TO": "uses of 'to'",
    "PRP$": "possessives like 'our'",
    "WP": "question words like 'who'",
    "JJR": "comparatives",
    "JJS": "superlatives",
    "UH": "interjections",
}
FEATURES = (
    *(Feature(f"pos_{tag}", label, Unit.COUNT) for tag, label in _TAGS.items()),
    Feature("sentiment", "tone (below 0 is negative)"),
    Feature("familiarity", "familiar words (predicted, 1 to 7)"),
    Feature("concreteness", "concrete words (predicted, 1 to 7)"),
    Feature("imageability", "vivid words (predicted, 1 to 7)"),
    Feature("age_of_acquisition", "words learned late (predicted, 1 to 7)"),
    Feature("honore", "rich vocabulary (Honoré)"),
    Feature("sichel", "share of words used twice (Sichel)"),
    Feature("brunet", "plain vocabulary (Brunet)"),
    Feature("type_token_ratio", "share of distinct words"),
    Feature("ari", "reading grade by word length (ARI)"),
    Feature("flesch_kincaid", "reading grade by syllables (Flesch-Kincaid)"),
)
# For "en" or "en_US", textstat downloads a pronouncing dictionary. With this spelling it counts
# syllables by Pyphen's hyphenation, which comes with the package.
_LANGUAGE = "en-US"


def measure(posts: Sequence[Post], _models: TextModels) -> Matrix:
    return Matrix.of([measure_text(post.text) for post in posts])


def measure_text(text: str) -> list[float | None]:
    """Return a value for each of FEATURES. A text with no words has only the counts of tags."""
    tokens = tokenize(cleaned := clean(text))
    tags = Counter(token.tag for token in tokens)
    counts = [tags.get(tag, 0) for tag in _TAGS]
    if not (words := [token for token in tokens if token.word]):
        return [*counts, *[None] * (len(FEATURES) - len(counts))]
    norms = [token.norms for token in words if token.norms]
    return [
        *counts,
        fmean([token.polarity for token in words]),
        *(map(fmean, zip(*norms, strict=True)) if norms else [None] * len(NORMS)),
        *_richness([token.word for token in words]),
        _textstat().automated_readability_index(cleaned),
        _textstat().flesch_kincaid_grade(cleaned),
    ]


def _richness(words: list[str]) -> list[float]:
    """Return Honoré's statistic, Sichel's measure, Brunet's measure and the type-token ratio."""
    frequencies = list(Counter(words).values())
    tokens, types = len(words), len(frequencies)
    # Honoré divides by 1 - once/types, which is 0 when no word repeats, as in most posts.
    # One more type in that ratio keeps it finite.
    honore = 100 * math.log(tokens) / (1 - frequencies.count(1) / (types + 1))
    return [honore, frequencies.count(2) / types, tokens ** (types**-0.165), types / tokens]


@cache
def _textstat() -> textstatistics:
    # Pyphen shares one dictionary for each language, and would keep every word that it has seen.
    Pyphen(lang=_LANGUAGE).hd.cache = LRUCache(CACHED_WORDS)
    statistics = textstatistics()
    statistics.set_lang(_LANGUAGE)
    return statistics


LEG = Leg("handcrafted", "how they are written", Tokens.FEATURES, measure, FEATURES)
