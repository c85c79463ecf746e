"""Background posts: sources on other topics, on which a network learns to follow the encoder."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hearsay_model.legs import latent, reading
from hearsay_model.training.corpus import Corpus, Example
from hearsay_model.training.encoder.labeled_texts import chance_of

_FEWEST_IN_EPOCH = 2_000
_LEAST_CHANCE = 0.03
_SHARE_KEPT = 0.93


def without_lookalikes(corpus: Corpus, examples: Sequence[Example]) -> Corpus:
    """Drop the background posts that most resemble the labeled threads.

    They would contradict the labels on their own topic, and so keep the network from carrying
    what it learns there over to a new story.
    """
    if not corpus.background or latent.LEG.name not in corpus.table.matrices:
        return corpus
    vectors = corpus.source_values(latent.LEG, [*examples, *corpus.background])
    is_labeled = np.arange(len(vectors)) < len(examples)
    topic = make_pipeline(StandardScaler(), LogisticRegression(C=1e-3, class_weight="balanced"))
    likeness = topic.fit(vectors, is_labeled).decision_function(vectors[~is_labeled])
    kept = compress(corpus.background, likeness < np.quantile(likeness, _SHARE_KEPT))
    return replace(corpus, background=list(kept))


def drawn_in_epoch(corpus: Corpus, examples: Sequence[Example]) -> int:
    """Return how many background posts each epoch draws."""
    return min(len(corpus.background), max(len(examples), _FEWEST_IN_EPOCH))


def target_odds(corpus: Corpus) -> dict[Example, float]:
    """Return the log-odds that the network should give each background post.

    The encoder has learned these posts' labels, so following those would make the network trust it
    too much. The network follows the encoder's own score instead, if it can see that.
    """
    if reading.LEG.name not in corpus.table.matrices:
        chances = [chance_of(each.label) for each in corpus.background]
        odds = logit(np.clip(chances, _LEAST_CHANCE, 1 - _LEAST_CHANCE))
    else:
        odds = corpus.source_values(reading.LEG, corpus.background)[:, 0]
    return dict(zip(corpus.background, odds.tolist(), strict=True))
