"""How each post is written: 38 measures of grammar, tone, vocabulary and readability."""

from collections.abc import Sequence

from hearsay_model.legs.leg import Leg, Tools
from hearsay_model.matrix import Matrix
from hearsay_model.text.complexity import readability, richness
from hearsay_model.text.lexicons import norms, sentiment
from hearsay_model.text.tags import TAGS, count_tags
from hearsay_model.text.words import clean, tokenize, words_of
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


def _row(text: str) -> list[float | None]:
    cleaned = clean(text)
    tokens = tokenize(cleaned)
    words = words_of(tokens)
    return [
        *count_tags(tokens),
        sentiment(words),
        *norms(words),
        *richness(words),
        *readability(cleaned, words),
    ]


def measure(posts: Sequence[Post], _tools: Tools) -> Matrix:
    return Matrix.of([_row(post.text) for post in posts])


LEG = Leg("handcrafted", "how they are written", Tokens.FEATURES, measure, FEATURES)
