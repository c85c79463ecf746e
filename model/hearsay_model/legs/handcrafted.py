"""How each post is written: 38 measures of grammar, tone, vocabulary and readability."""

from collections.abc import Sequence

import numpy as np

from hearsay_model.legs.leg import Leg, TextModels
from hearsay_model.matrix import Matrix
from hearsay_model.text.complexity import readability, richness
from hearsay_model.text.lexicons import NORMS
from hearsay_model.text.tags import TAGS, count_tags
from hearsay_model.text.tokens import TokenTable
from hearsay_model.text.words import clean
from hearsay_shared.posts import Post
from hearsay_shared.scores import Feature, Tokens, Unit

FEATURES = (
    *(Feature(f"pos_{tag}", label, Unit.COUNT) for tag, label in TAGS.items()),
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


def measure_texts(texts: Sequence[str]) -> Matrix:
    cleaned = list(map(clean, texts))
    tokens = TokenTable.of(cleaned)
    columns = [
        count_tags(tokens.records["tag"].astype(np.intp), tokens.owners, len(texts)),
        tokens.mean("polarity"),
        *(tokens.mean(norm, over="rated") for norm in NORMS),
        np.array(list(map(richness, tokens.words)), np.float64),
        np.array(list(map(readability, cleaned, tokens.words)), np.float64),
    ]
    return Matrix.of(np.column_stack(columns))


def measure(posts: Sequence[Post], _tools: TextModels) -> Matrix:
    return measure_texts([post.text for post in posts])


LEG = Leg("handcrafted", "how they are written", Tokens.FEATURES, measure, FEATURES)
