"""Simple models that a network must beat. They read the source alone, and have no seed."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from hearsay_model.evaluation.measures import Prediction, veracity_performance
from hearsay_model.evaluation.results import Performance
from hearsay_model.legs import latent
from hearsay_model.text.words import clean
from hearsay_model.training.corpus import Corpus, Example
from hearsay_model.training.folds import Fold
from hearsay_shared.labels import Veracity

Guesses = dict[Example, Veracity]


class Baseline(NamedTuple):
    """A scikit-learn model, with the function that makes its input."""

    read: Callable[[Sequence[Example]], Any]
    model: Any

    def detect(self, folds: Sequence[Fold]) -> Iterator[Prediction]:
        """Predict whether each of the folds' test threads is a rumor, in order."""
        for training, test in folds:
            model = self._fit(training, [each.label.is_rumor for each in training])
            p_rumor = model.predict_proba(self.read(test)) @ model.classes_
            yield from map(Prediction, p_rumor.tolist())

    def guess_veracity(self, folds: Sequence[Fold]) -> Guesses:
        guesses: Guesses = {}
        for training, test in folds:
            model = self._fit(training, [str(each.label.veracity) for each in training])
            guesses.update(zip(test, map(Veracity, model.predict(self.read(test))), strict=True))
        return guesses

    def _fit(self, training: Sequence[Example], labels: Sequence[object]) -> Any:
        model = self.model if len(set(labels)) > 1 else DummyClassifier()
        return model.fit(self.read(training), labels)


def baselines(corpus: Corpus) -> dict[str, Baseline]:
    linear = partial(LogisticRegression, class_weight="balanced", max_iter=1_000)
    # The empty match gives every text a token, so that the vocabulary is never empty.
    words = TfidfVectorizer(token_pattern=r"\w+|^", ngram_range=(1, 2), sublinear_tf=True)
    found = {
        "Majority class": Baseline(_texts, DummyClassifier(strategy="most_frequent")),
        "TF-IDF": Baseline(_texts, make_pipeline(words, linear())),
    }
    if latent.LEG.name in corpus.table.matrices:
        found["Linear probe"] = Baseline(partial(corpus.source_values, latent.LEG), linear())
    return found


def veracity_beside_baselines(
    corpus: Corpus, guesses: dict[str, list[Guesses]], runs: Sequence[Sequence[Fold]]
) -> dict[str, Performance]:
    """Measure each model's guesses, and those that the baselines make on each run's folds."""
    rumors = [each for fold in runs[0] for each in fold.test]
    simple = {name: [*map(each.guess_veracity, runs)] for name, each in baselines(corpus).items()}
    return {
        model: veracity_performance(rumors, [[run[each] for each in rumors] for run in by_run])
        for model, by_run in (guesses | simple).items()
    }


def _texts(examples: Sequence[Example]) -> list[str]:
    return [clean(each.windows[0][0].text) for each in examples]
