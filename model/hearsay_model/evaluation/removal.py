"""A test of the effects: taking out what they point to should move the score as they say."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hearsay_model.evaluation.measures import mean_of
from hearsay_model.evaluation.results import Measures
from hearsay_model.matrix import Features
from hearsay_model.network.unified import UnifiedNetwork
from hearsay_model.training.corpus import Corpus, Example
from hearsay_model.training.logits import RUMOR, logits_of
from hearsay_shared.scores import Score

REMOVED = 3
GROUPS = ("replies or features", "features", "replies")


class _Input(NamedTuple):
    """An input to take out: a feature (`place` is its column), or a reply (its row; no leg)."""

    effect: float
    leg: str | None
    place: int


class Shift(NamedTuple):
    """The distances that one thread's log-odds moved when inputs were taken out."""

    largest: float
    at_random: float
    sign_agrees: bool


def shifts(
    network: UnifiedNetwork, corpus: Corpus, scores: Mapping[Example, Score], group: str, seed: int
) -> Iterator[Shift]:
    """Yield a shift for each thread that has more than REMOVED inputs in this group."""
    rng, top_effects = random.Random(seed), []
    removals: list[tuple[Example, Sequence[_Input]]] = []
    for example, score in scores.items():
        inputs = sorted(_inputs(corpus, score, group), key=lambda each: -abs(each.effect))
        if len(inputs) > REMOVED:
            choices = (inputs[:0], inputs[:REMOVED], rng.sample(inputs, REMOVED), inputs[:1])
            removals += [(example, choice) for choice in choices]
            top_effects.append(inputs[0].effect)
    if removals:
        odds = logits_of(network, (_without(corpus, *each) for each in removals))[:, RUMOR]
        by_thread = odds.reshape(len(top_effects), -1).tolist()
        for (whole, largest, at_random, top), effect in zip(by_thread, top_effects, strict=True):
            yield Shift(abs(whole - largest), abs(whole - at_random), (whole - top) * effect > 0)


def measure(found: Sequence[Shift]) -> Measures:
    largest = mean_of([each.largest for each in found])
    at_random = mean_of([each.at_random for each in found])
    return {
        "threads": len(found),
        "largest": largest,
        "at_random": at_random,
        "ratio": largest / at_random if largest is not None and at_random else None,
        "sign_agreement": mean_of([each.sign_agrees for each in found]),
    }


def _inputs(corpus: Corpus, score: Score, group: str) -> list[_Input]:
    """Return the group's inputs, but no feature without a value, which would flatter the ratio."""
    columns = [column for leg in corpus.specs for column in range(len(leg.features))]
    features = [
        _Input(each.effect, each.leg, column)
        for each, column in zip(score.features, columns, strict=True)
        if each.value is not None or each.reply_mean is not None
    ]
    replies = [_Input(each.effect, None, row) for row, each in enumerate(score.posts) if row]
    return dict(zip(GROUPS, (replies + features, features, replies), strict=True))[group]


def _without(corpus: Corpus, example: Example, inputs: Sequence[_Input]) -> Features:
    """Return the final window without these replies, and with these features missing."""
    gone = [each.place for each in inputs if each.leg is None]
    window = tuple(post for row, post in enumerate(example.windows[-1]) if row not in gone)
    rows = np.delete(example.rows[-1], gone)
    features = corpus.features(replace(example, windows=[window], rows=[rows]))
    for _, leg, column in inputs:
        if leg is not None:
            features.matrices[leg].missing[:, column] = True
    return features
