"""Simple models that a network must beat. They read the source alone, and have no seed."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from hearsay_model.evaluation.measures import Call
from hearsay_model.legs import latent
from hearsay_model.text.words import clean
from hearsay_model.training.corpus import Corpus, Example
from hearsay_shared.labels import Veracity


class Fold(NamedTuple):
    training: Sequence[Example]
    test: Sequence[Example]


class Baseline(NamedTuple):
    read: Callable[[Sequence[Example]], Any]
    model: Any

    def detect(self, folds: Sequence[Fold]) -> list[Call]:
        """For the folds' test threads, in order."""
        calls: list[Call] = []
        for training, test in folds:
            model = self._fit(training, [each.label.is_rumor for each in training])
            calls += map(Call, (model.predict_proba(self.read(test)) @ model.classes_).tolist())
        return calls

    def verify(self, folds: Sequence[Fold]) -> list[Veracity]:
        guesses: list[Veracity] = []
        for training, test in folds:
            model = self._fit(training, [str(each.label.veracity) for each in training])
            guesses += map(Veracity, model.predict(self.read(test)))
        return guesses

    def _fit(self, training: Sequence[Example], labels: Sequence[object]) -> Any:
        model = self.model if len(set(labels)) > 1 else DummyClassifier()
        return model.fit(self.read(training), labels)


def baselines(corpus: Corpus) -> dict[str, Baseline]:
    def texts(examples: Sequence[Example]) -> list[str]:
        return [clean(each.windows[0][0].text) for each in examples]

    def vectors(examples: Sequence[Example]) -> Any:
        sources = [each.rows[0][0] for each in examples]
        return corpus.table.matrices[latent.LEG.name].values[sources].astype(np.float32)

    def linear() -> Any:
        return LogisticRegression(class_weight="balanced", max_iter=1_000)

    # The empty match gives every text a token, so that the vocabulary is never empty.
    words = TfidfVectorizer(token_pattern=r"\w+|^", ngram_range=(1, 2), sublinear_tf=True)
    found = {
        "Majority class": Baseline(texts, DummyClassifier(strategy="most_frequent")),
        "TF-IDF": Baseline(texts, make_pipeline(words, linear())),
    }
    if latent.LEG.name in corpus.table.matrices:
        found["Linear probe"] = Baseline(vectors, linear())
    return found
