"""Tests the reasons: taking out the quoted words should lower the score more than others do."""

import random
from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from hearsay_model.evaluation.measures import share_of
from hearsay_model.evaluation.results import Measures
from hearsay_model.offline import Model


def judge_quotes(model: Model, texts: Sequence[str]) -> Measures:
    """Measure the texts that alert. Each loses its quote, or as many words from a random place."""
    chance, trials = random.Random(0), []
    for text, score in zip(texts, model.score(texts), strict=True):
        if score.quote and model.alerts_on(score):
            words, size = text.split(), len(score.quote.split())
            start = chance.randrange(len(words) - size + 1)
            others = " ".join(words[:start] + words[start + size :])
            trials += [text, text.replace(score.quote, "", 1), others]
    if not trials:
        return {}
    odds = logit(np.array([each.p_rumor for each in model.score(trials)]).reshape(-1, 3))
    quoted, at_random = (odds[:, :1] - odds[:, 1:]).T
    return {
        "texts": len(odds),
        "quoted": share_of(quoted),
        "at_random": share_of(at_random),
        "lowered": share_of(quoted > 0),
    }
