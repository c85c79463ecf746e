"""The stance model, which says whether a reply supports, denies, queries or comments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression

from hearsay_model.text.words import clean
from hearsay_shared.labels import Stance, class_of

_BUCKETS = 2**14
SHAPE = (_BUCKETS + 1, len(Stance))
# Words are hashed, so that a bundle holds no word of anyone's post.
_VECTORIZER = HashingVectorizer(
    token_pattern=r"[\w']+|[?!]",
    ngram_range=(1, 2),
    n_features=_BUCKETS,
    binary=True,
    dtype=np.float32,
)


@dataclass(frozen=True)
class StanceModel:
    """A logistic regression on a reply's words and word pairs."""

    weights: NDArray[np.float32]
    """[bucket, stance], with the biases in the last row."""

    @classmethod
    def fit(cls, texts: Sequence[str], stances: Sequence[Stance]) -> "StanceModel":
        """Fit on examples of every stance. Stances weigh the same, or comments drown the rest."""
        fitted = LogisticRegression(class_weight="balanced", max_iter=500)
        fitted.fit(_counts(texts), list(map(class_of, stances)))
        return cls(np.vstack([fitted.coef_.T, fitted.intercept_]).astype(np.float32, order="C"))

    def predict(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return probabilities as [text, stance], in the order of `Stance`."""
        return np.asarray(softmax(_counts(texts) @ self.weights[:-1] + self.weights[-1], axis=1))


def _counts(texts: Sequence[str]) -> Any:
    return _VECTORIZER.transform(map(clean, texts))
