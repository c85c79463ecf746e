"""The background: posts on other topics, on which a network learns to follow the encoder."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hearsay_model.legs import latent, reading
from hearsay_model.training.corpus import Corpus, Example
from hearsay_model.training.encoder.labeled_texts import chance_of

_FEWEST_GUESTS = 2_000
_LEAST_CHANCE = 0.03
_KEPT = 0.93


def without_lookalikes(corpus: Corpus, examples: Sequence[Example]) -> Corpus:
    """Drop the background posts that most resemble the labeled threads.

    They would contradict the labels on their own topic, and so keep the network from carrying
    what it learns there over to a new story.
    """
    if not corpus.background or (matrix := corpus.table.matrices.get(latent.LEG.name)) is None:
        return corpus
    rows = [each.rows[0][0] for each in (*examples, *corpus.background)]
    vectors, is_labeled = (
        matrix.values[rows].astype(np.float32),
        np.arange(len(rows)) < len(examples),
    )
    topic = make_pipeline(StandardScaler(), LogisticRegression(C=1e-3, class_weight="balanced"))
    likeness = topic.fit(vectors, is_labeled).decision_function(vectors[~is_labeled])
    kept = np.flatnonzero(likeness < np.quantile(likeness, _KEPT))
    return replace(corpus, background=[corpus.background[index] for index in kept.tolist()])


def background_in_epoch(corpus: Corpus, examples: Sequence[Example]) -> int:
    return min(len(corpus.background), max(len(examples), _FEWEST_GUESTS))


def background_odds(corpus: Corpus) -> dict[Example, float]:
    """Return the log-odds that the network should give each background post.

    The encoder has learned these posts' labels, so following those would make the network trust it
    too much. The network follows the encoder's own score instead, if it can see that.
    """
    if (matrix := corpus.table.matrices.get(reading.LEG.name)) is None:
        chances = [chance_of(each.label) for each in corpus.background]
        odds = logit(np.clip(chances, _LEAST_CHANCE, 1 - _LEAST_CHANCE))
    else:
        odds = matrix.values[[each.rows[0][0] for each in corpus.background], 0]
    return dict(zip(corpus.background, odds.tolist(), strict=True))
