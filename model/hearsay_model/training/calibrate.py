"""The calibration of probabilities, the alert threshold and the stated veracities."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.metrics import f1_score, precision_score, recall_score, roc_auc_score

from hearsay_model.bundle import Calibration
from hearsay_model.network.unified import UnifiedNetwork
from hearsay_model.training.corpus import Corpus, Example
from hearsay_model.training.encoder.labeled_texts import chance_of
from hearsay_model.training.fit import SMALLEST_GROUP
from hearsay_model.training.logits import RUMOR, VERACITY, score_histories
from hearsay_shared.labels import NO_CLASS, Veracity, class_of

TRAFFIC_SHARE = 0.02
LOWEST_THRESHOLD = 0.5
_HARMLESS = 0.25
_CUTS = [percent / 100 for percent in range(20, 81, 2)]
# A veracity may be stated once it has this precision in enough events, each with enough threads.
_STATED_PRECISION, _STATED_EVENTS, _STATED_THREADS = 0.8, 3, 10
# A slope is never 0 or below, which would erase the network's ranking or turn it over.
_SLOPES = (0.05, 10.0)

Array = NDArray[np.float64]


def calibrate(
    network: UnifiedNetwork,
    examples: Sequence[Example],
    logits: Array,
    held_out: Literal["events", "threads"],
    corpus: Corpus,
) -> tuple[float, Calibration]:
    """Rescale the network's heads in place, so that effects stay in calibrated log-odds.

    Return the threshold and the results. The logits must come from cross-validation.
    """
    is_rumor = np.array([example.label.is_rumor for example in examples])
    events = np.array([example.event for example in examples])
    # Events weigh the same, since the next one is no more likely to resemble the largest.
    _, groups, sizes = np.unique(events, return_inverse=True, return_counts=True)
    weights = 1 / sizes.clip(min=SMALLEST_GROUP)[groups]
    # A shift would fit this data's share of rumors, and so move the scores on every other topic.
    slope, shift = platt(logits[:, RUMOR], is_rumor, weights, may_shift=not corpus.background)
    network.rumor.weight.mul_(slope)
    network.rumor.bias.mul_(slope).add_(shift)
    p_rumor = expit(slope * logits[:, RUMOR] + shift)
    threshold = choose_threshold(_peaks(network, corpus))
    flagged = (p_rumor >= threshold) & [example.facts.may_alert for example in examples]

    classes = np.array([class_of(example.label.veracity) for example in examples])
    known = classes != NO_CLASS
    veracity_logits, classes = logits[known, VERACITY], classes[known]
    sharpness = _sharpness(veracity_logits, classes)
    network.veracity.weight.mul_(sharpness)
    network.veracity.bias.mul_(sharpness)
    chances = softmax(sharpness * veracity_logits, axis=1)
    return threshold, Calibration(
        held_out=held_out,
        precision=round(float(precision_score(is_rumor, flagged, zero_division=0)), 3),
        recall=round(float(recall_score(is_rumor, flagged)), 3),
        cut=_best_cut(p_rumor, is_rumor, weights),
        veracity_thresholds=veracity_thresholds(chances, classes, events[known]),
        auc=round(float(roc_auc_score(is_rumor, p_rumor)), 3),
        traffic_posts=len(corpus.traffic),
    )


def platt(
    logits: Array, is_rumor: NDArray[np.bool_], weights: Array | None = None, may_shift: bool = True
) -> tuple[float, float]:
    """Return Platt's slope and shift. Soft targets keep a small sample from giving certainty."""
    rumors, others = is_rumor.sum(), (~is_rumor).sum()
    targets = np.where(is_rumor, (rumors + 1) / (rumors + 2), 1 / (others + 2))

    def loss(line: Array) -> float:
        scaled = line[0] * logits + line[1]
        fits = targets * log_expit(scaled) + (1 - targets) * log_expit(-scaled)
        return float(-np.average(fits, weights=weights))

    shifts = (None, None) if may_shift else (0, 0)
    slope, shift = minimize(loss, np.array([1.0, 0.0]), bounds=[_SLOPES, shifts]).x
    return float(slope), float(shift)


def choose_threshold(traffic: Sequence[float]) -> float:
    """Return the probability that TRAFFIC_SHARE of ordinary threads pass, or even odds."""
    if not traffic:
        return LOWEST_THRESHOLD
    highest_quiet = float(np.quantile(traffic, 1 - TRAFFIC_SHARE, method="higher"))
    return min(max(math.floor(highest_quiet * 1_000 + 1) / 1_000, LOWEST_THRESHOLD), 1)


def _peaks(network: UnifiedNetwork, corpus: Corpus) -> list[float]:
    """Return each ordinary thread's highest score at any step, or 0 if it cannot alert.

    With no sample of traffic, the background's harmless posts stand in. They are an easy test, but
    they keep data that is nearly all rumors from making every post alert.
    """
    harmless = [each for each in corpus.background if chance_of(each.label) < _HARMLESS]
    if not (traffic := corpus.traffic or harmless):
        return []
    histories = zip(traffic, score_histories(network, corpus, traffic), strict=True)
    return [max(scores) * each.facts.may_alert for each, scores in histories]


def veracity_thresholds(
    chances: Array, classes: NDArray[np.int_], events: NDArray[np.str_]
) -> dict[Veracity, float]:
    """Return, for each veracity, the lowest probability from which it was nearly always right.

    That must hold within each event, and in several: threads about one claim share its veracity,
    so a single lucky claim can bring hundreds of hits.
    """
    thresholds = {}
    for index, veracity in enumerate(Veracity):
        for level in (percent / 100 for percent in range(55, 100, 5)):
            stated = chances[:, index] >= level
            hits = [classes[stated & (events == event)] == index for event in np.unique(events)]
            precisions = [each.mean() for each in hits if len(each) >= _STATED_THREADS]
            if len(precisions) < _STATED_EVENTS:
                break
            if min(*precisions, np.concatenate(hits).mean()) >= _STATED_PRECISION:
                thresholds[veracity] = level
                break
    return thresholds


def _best_cut(p_rumor: Array, is_rumor: NDArray[np.bool_], weights: Array) -> float:
    def macro_f1(cut: float) -> float:
        return float(f1_score(is_rumor, p_rumor >= cut, average="macro", sample_weight=weights))

    return max(_CUTS, key=macro_f1)


def _sharpness(logits: Array, classes: NDArray[np.int_]) -> float:
    """Return the inverse of the best temperature. With no labels, 0 makes the classes equal."""
    if not len(classes):
        return 0.0

    def loss(sharpness: float) -> float:
        return float(-log_softmax(sharpness * logits, axis=1)[range(len(classes)), classes].mean())

    return float(minimize_scalar(loss, bounds=_SLOPES).x)
