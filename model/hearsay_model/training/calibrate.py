"""Probabilities, the alert threshold and the right to a verdict, all from held-out threads."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.metrics import f1_score

from hearsay_model.bundle import Calibration
from hearsay_model.network.unified import UnifiedNetwork
from hearsay_model.training.corpus import Example
from hearsay_model.training.fit import NO_VERACITY, SMALLEST_GROUP, veracity_index
from hearsay_model.training.logits import Logits
from hearsay_shared.datasets.dataset import Veracity

RECALL = 0.48
LOWEST_THRESHOLD = 0.5
VERDICT_PRECISION = 0.8
_CUTS = [percent / 100 for percent in range(20, 81, 2)]
_VERDICT_EVENTS = 3
_VERDICT_THREADS = 10
# Never 0 or below, which would erase the network's ranking or turn it over.
_SLOPES = (0.05, 10.0)

Array = NDArray[np.float64]


def calibrate(
    network: UnifiedNetwork,
    examples: Sequence[Example],
    logits: Logits,
    held_out: Literal["events", "threads"],
) -> tuple[float, Calibration]:
    """Rescale the network's heads in place, so that effects stay in calibrated log-odds.

    Each example's logits come from a sibling network that never saw it. Returns the threshold.
    """
    is_rumor = np.array([example.label.is_rumor for example in examples])
    events = np.array([example.event for example in examples])
    # The next event is like any of these, and no more like the largest.
    _, groups, sizes = np.unique(events, return_inverse=True, return_counts=True)
    weights = 1 / sizes.clip(min=SMALLEST_GROUP)[groups]
    slope, shift = platt(logits.rumor, is_rumor, weights)
    network.rumor.weight.mul_(slope)
    network.rumor.bias.mul_(slope).add_(shift)
    p_rumor = expit(slope * logits.rumor + shift)
    threshold = choose_threshold(p_rumor, is_rumor)
    flagged = p_rumor >= threshold
    found = int((flagged & is_rumor).sum())

    classes = np.array(list(map(veracity_index, examples)))
    known = classes != NO_VERACITY
    sharpness = _sharpness(logits.veracity[known], classes[known])
    network.veracity.weight.mul_(sharpness)
    network.veracity.bias.mul_(sharpness)
    chances = softmax(sharpness * logits.veracity, axis=1)
    return threshold, Calibration(
        held_out=held_out,
        precision=round(found / max(int(flagged.sum()), 1), 3),
        recall=round(found / int(is_rumor.sum()), 3),
        cut=_best_cut(p_rumor, is_rumor, weights),
        verdicts=earned_verdicts(chances[known], classes[known], events[known]),
    )


def platt(
    logits: Array, is_rumor: NDArray[np.bool_], weights: Array | None = None
) -> tuple[float, float]:
    """Platt's slope and shift. His softened targets keep a small sample from giving certainty."""
    rumors, others = is_rumor.sum(), (~is_rumor).sum()
    targets = np.where(is_rumor, (rumors + 1) / (rumors + 2), 1 / (others + 2))

    def loss(line: Array) -> float:
        scaled = line[0] * logits + line[1]
        fits = targets * log_expit(scaled) + (1 - targets) * log_expit(-scaled)
        return float(-np.average(fits, weights=weights))

    slope, shift = minimize(loss, np.array([1.0, 0.0]), bounds=[_SLOPES, (None, None)]).x
    return float(slope), float(shift)


def choose_threshold(p_rumor: Array, is_rumor: NDArray[np.bool_]) -> float:
    """The probability that finds RECALL of the rumors, yet never one that is below even odds.

    Recall carries over to a new event. Precision doesn't, since it rests on the share of rumors.
    """
    return round(max(float(np.quantile(p_rumor[is_rumor], 1 - RECALL)), LOWEST_THRESHOLD), 3)


def earned_verdicts(
    chances: Array, classes: NDArray[np.int_], events: NDArray[np.str_]
) -> dict[Veracity, float]:
    """For each class, the lowest probability from which it was nearly always right.

    That must hold within each event, and in several: threads about one claim share its veracity,
    so a single lucky claim can bring hundreds of hits.
    """
    verdicts = {}
    for index, veracity in enumerate(Veracity):
        for level in (percent / 100 for percent in range(55, 100, 5)):
            stated = chances[:, index] >= level
            hits = [classes[stated & (events == event)] == index for event in np.unique(events)]
            judged = [each.mean() for each in hits if len(each) >= _VERDICT_THREADS]
            if len(judged) < _VERDICT_EVENTS:
                break
            if min(*judged, np.concatenate(hits).mean()) >= VERDICT_PRECISION:
                verdicts[veracity] = level
                break
    return verdicts


def _best_cut(p_rumor: Array, is_rumor: NDArray[np.bool_], weights: Array) -> float:
    def macro_f1(cut: float) -> float:
        return float(f1_score(is_rumor, p_rumor >= cut, average="macro", sample_weight=weights))

    return max(_CUTS, key=macro_f1)


def _sharpness(logits: Array, classes: NDArray[np.int_]) -> float:
    """The inverse of the best temperature. With no labels, 0 makes the classes equally likely."""
    if not len(classes):
        return 0.0

    def loss(sharpness: float) -> float:
        return float(-log_softmax(sharpness * logits, axis=1)[range(len(classes)), classes].mean())

    return float(minimize_scalar(loss, bounds=_SLOPES).x)
