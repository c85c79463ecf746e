"""From predictions and labels to figures, pooled and for each event."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import f1_score, roc_auc_score

from hearsay_model.evaluation.results import Judged, Measures, summarize
from hearsay_shared.labels import Label, Veracity

BINS = 10

Rows = NDArray[np.intp]


class Labeled(Protocol):
    @property
    def event(self) -> str: ...
    @property
    def label(self) -> Label: ...


@dataclass(frozen=True)
class Call:
    """What a model said of one thread."""

    p_rumor: float
    cut: float = 0.5
    """From this probability on, the thread counts as a rumor for macro-F1."""
    alert: bool | None = None
    """None for a model that has no threshold."""


def judge_detection(threads: Sequence[Labeled], runs: Sequence[Sequence[Call]]) -> Judged:
    return _judge(threads, [detection(threads, calls) for calls in runs])


def judge_veracity(rumors: Sequence[Labeled], runs: Sequence[Sequence[Veracity]]) -> Judged:
    return _judge(rumors, [_veracity(rumors, guesses) for guesses in runs])


def detection(threads: Sequence[Labeled], calls: Sequence[Call]) -> Callable[[Rows], Measures]:
    """A function that measures any choice of the threads."""
    is_rumor = np.array([each.label.is_rumor for each in threads])
    p_rumor, cuts = np.array([(call.p_rumor, call.cut) for call in calls]).T
    alerts = np.array([bool(call.alert) for call in calls])
    has_threshold = calls[0].alert is not None

    def measure(rows: Rows) -> Measures:
        truth, p, alerted = is_rumor[rows], p_rumor[rows], alerts[rows]
        both = 0 < truth.sum() < len(truth)
        gaps = [abs(mean - share) * count for mean, share, count in reliability(p, truth)]
        return {
            "macro_f1": _macro_f1(truth, p >= cuts[rows]) if both else None,
            "macro_f1_at_half": _macro_f1(truth, p >= 0.5) if both else None,
            "auc": float(roc_auc_score(truth, p)) if both else None,
            "ece": sum(gaps) / len(rows) if both else None,
            "precision": share_of(truth[alerted]) if both else None,
            "recall": share_of(alerted[truth]) if has_threshold else None,
            "false_alarms": share_of(alerted[~truth]) if has_threshold else None,
        }

    return measure


def reliability(p_rumor: ArrayLike, is_rumor: ArrayLike) -> list[tuple[float, float, int]]:
    """For each filled bin of equal width: the mean probability, the share of rumors, the count."""
    p, truth = np.asarray(p_rumor), np.asarray(is_rumor)
    bins = np.minimum((p * BINS).astype(int), BINS - 1)
    members = [bins == each for each in np.unique(bins)]
    return [(float(p[each].mean()), float(truth[each].mean()), int(each.sum())) for each in members]


def share_of(hits: ArrayLike) -> float | None:
    return float(np.mean(np.asarray(hits))) if np.size(hits) else None


def _veracity(rumors: Sequence[Labeled], guesses: Sequence[Veracity]) -> Callable[[Rows], Measures]:
    truth, guessed = np.array([each.label.veracity for each in rumors]), np.array(guesses)
    return lambda rows: {
        "macro_f1": _macro_f1(truth[rows], guessed[rows]),
        "accuracy": share_of(truth[rows] == guessed[rows]),
    }


def _macro_f1(truth: ArrayLike, guessed: ArrayLike) -> float:
    return float(f1_score(truth, guessed, average="macro", zero_division=0))


def _judge(threads: Sequence[Labeled], runs: Sequence[Callable[[Rows], Measures]]) -> Judged:
    events = np.array([each.event for each in threads])
    return Judged(
        pooled=summarize([measure(np.arange(len(threads))) for measure in runs]),
        events={
            event: summarize([measure(np.flatnonzero(events == event)) for measure in runs])
            for event in sorted({each.event for each in threads})
        },
    )
