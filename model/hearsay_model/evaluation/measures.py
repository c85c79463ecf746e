"""The measures of predictions against labels, pooled and for each event."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import f1_score, roc_auc_score

from hearsay_model.evaluation.results import Measures, Performance, Summary, summarize
from hearsay_model.training.corpus import LabeledThread
from hearsay_shared.labels import Label, Veracity

BINS = 10

Threads = Sequence[LabeledThread]
Measurer = Callable[[NDArray[np.intp]], Measures]
"""A function that measures one run's predictions for the threads at the given indices."""


class Prediction(NamedTuple):
    """A model's prediction of whether one thread is a rumor."""

    p_rumor: float
    cut: float = 0.5
    """From this probability on, the thread counts as a rumor for macro-F1."""
    alert: bool | None = None
    """Whether the thread alerts, or None for a model that has no threshold."""


def detection_performance(threads: Threads, runs: Sequence[Sequence[Prediction]]) -> Performance:
    labels = [each.label for each in threads]
    return _performance(threads, [detection_measurer(labels, each) for each in runs])


def veracity_performance(rumors: Threads, runs: Sequence[Sequence[Veracity]]) -> Performance:
    return _performance(rumors, [_veracity_measurer(rumors, guesses) for guesses in runs])


def detection_measurer(labels: Sequence[Label], predictions: Sequence[Prediction]) -> Measurer:
    is_rumor = np.array([each.is_rumor for each in labels])
    p_rumor, cuts, alerts = map(np.array, zip(*predictions, strict=True))
    has_threshold, alerts = alerts[0] is not None, alerts.astype(bool)

    def measure(rows: NDArray[np.intp]) -> Measures:
        truth, p, alerted = is_rumor[rows], p_rumor[rows], alerts[rows]
        both = 0 < truth.sum() < len(truth)
        gaps = [abs(mean - share) * count for mean, share, count in reliability(p, truth)]
        return {
            "macro_f1": _macro_f1(truth, p >= cuts[rows]) if both else None,
            "macro_f1_at_half": _macro_f1(truth, p >= 0.5) if both else None,
            "auc": float(roc_auc_score(truth, p)) if both else None,
            "ece": sum(gaps) / len(rows) if both else None,
            "precision": mean_of(truth[alerted]) if both else None,
            "recall": mean_of(alerted[truth]) if has_threshold else None,
            "false_alarms": mean_of(alerted[~truth]) if has_threshold else None,
        }

    return measure


def reliability(p_rumor: ArrayLike, is_rumor: ArrayLike) -> list[tuple[float, float, int]]:
    """Return the mean probability, the share of rumors and the count of each filled bin."""
    p, truth = np.asarray(p_rumor), np.asarray(is_rumor)
    bins = np.minimum((p * BINS).astype(int), BINS - 1)
    members = [bins == each for each in np.unique(bins)]
    return [(float(p[each].mean()), float(truth[each].mean()), int(each.sum())) for each in members]


def mean_of(values: ArrayLike) -> float | None:
    return float(np.mean(np.asarray(values))) if np.size(values) else None


def _veracity_measurer(rumors: Threads, guesses: Sequence[Veracity]) -> Measurer:
    truth, guessed = np.array([each.label.veracity for each in rumors]), np.array(guesses)
    return lambda rows: {
        "macro_f1": _macro_f1(truth[rows], guessed[rows]),
        "accuracy": mean_of(truth[rows] == guessed[rows]),
    }


def _macro_f1(truth: ArrayLike, guessed: ArrayLike) -> float:
    return float(f1_score(truth, guessed, average="macro", zero_division=0))


def _performance(threads: Threads, runs: Sequence[Measurer]) -> Performance:
    events = np.array([each.event for each in threads])

    def summary(chosen: ArrayLike) -> Summary:
        return summarize([measure(np.flatnonzero(chosen)) for measure in runs])

    by_event = {event: summary(events == event) for event in np.unique(events).tolist()}
    return Performance(summary(np.ones(len(threads))), by_event)
