"""A test of the reasons: taking out the quoted words should lower the score the most."""

import random
from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from hearsay_model.evaluation.measures import mean_of
from hearsay_model.evaluation.results import Measures
from hearsay_model.offline import Model


def measure_quotes(model: Model, texts: Sequence[str]) -> Measures:
    """Measure the texts that alert. Each loses its quote, or as many words from a random place."""
    chance, variants = random.Random(0), []
    for text, score in zip(texts, model.score(texts), strict=True):
        if score.quote and model.alerts_on(score):
            words, size = text.split(), len(score.quote.split())
            start = chance.randrange(len(words) - size + 1)
            others = " ".join(words[:start] + words[start + size :])
            variants += [text, text.replace(score.quote, "", 1), others]
    if not variants:
        return {}
    odds = logit(np.array([each.p_rumor for each in model.score(variants)]).reshape(-1, 3))
    quoted, at_random = (odds[:, :1] - odds[:, 1:]).T
    return {
        "texts": len(odds),
        "quoted": mean_of(quoted),
        "at_random": mean_of(at_random),
        "lowered": mean_of(quoted > 0),
    }
