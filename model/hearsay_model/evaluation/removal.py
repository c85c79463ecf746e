"""Tests the effects: taking out what they point to should move the score as they say."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hearsay_model.evaluation.measures import share_of
from hearsay_model.evaluation.results import Measures
from hearsay_model.matrix import Features
from hearsay_model.network.unified import UnifiedNetwork
from hearsay_model.training.corpus import Corpus, Example
from hearsay_model.training.logits import Logits
from hearsay_shared.scores import Score

REMOVED = 3
KINDS = ("replies or features", "features", "replies")


class Part(NamedTuple):
    effect: float
    leg: str | None
    """None for a reply."""
    place: int
    """The reply's row, or the feature's column."""


class Trial(NamedTuple):
    """How far one thread's log-odds moved."""

    largest: float
    at_random: float
    sign_agrees: bool


def trials(
    network: UnifiedNetwork,
    corpus: Corpus,
    scored: Sequence[tuple[Example, Score]],
    kind: str,
    seed: int,
) -> list[Trial]:
    """One for each thread that has more than REMOVED parts of this kind."""
    chance = random.Random(seed)
    plans: list[tuple[Example, Sequence[Part]]] = []
    top_effects = []
    for example, score in scored:
        parts = sorted(_parts(corpus, score, kind), key=lambda part: -abs(part.effect))
        if len(parts) > REMOVED:
            choices = (parts[:0], parts[:REMOVED], chance.sample(parts, REMOVED), parts[:1])
            plans += [(example, choice) for choice in choices]
            top_effects.append(parts[0].effect)
    if not plans:
        return []
    logits = Logits.of(network, (_without(corpus, *plan) for plan in plans)).rumor
    return [
        Trial(abs(whole - largest), abs(whole - at_random), (whole - top) * effect > 0)
        for (whole, largest, at_random, top), effect in zip(
            logits.reshape(len(top_effects), -1).tolist(), top_effects, strict=True
        )
    ]


def measure(done: Sequence[Trial]) -> Measures:
    largest = share_of([trial.largest for trial in done])
    at_random = share_of([trial.at_random for trial in done])
    return {
        "threads": len(done),
        "largest": largest,
        "at_random": at_random,
        "ratio": largest / at_random if largest is not None and at_random else None,
        "sign_agreement": share_of([trial.sign_agrees for trial in done]),
    }


def _parts(corpus: Corpus, score: Score, kind: str) -> list[Part]:
    """A feature with no value is left out: removing nothing would flatter the ratio."""
    columns = [column for leg in corpus.specs for column in range(len(leg.features))]
    features = [
        Part(each.effect, each.leg, column)
        for each, column in zip(score.features, columns, strict=True)
        if each.value is not None or each.reply_mean is not None
    ]
    replies = [Part(each.effect, None, row) for row, each in enumerate(score.posts) if row]
    return dict(zip(KINDS, (replies + features, features, replies), strict=True))[kind]


def _without(corpus: Corpus, example: Example, parts: Sequence[Part]) -> Features:
    """A reply leaves the window, and a feature becomes missing in every post."""
    gone = [part.place for part in parts if part.leg is None]
    window = tuple(post for row, post in enumerate(example.windows[-1]) if row not in gone)
    rows = np.delete(example.rows[-1], gone)
    features = corpus.features(replace(example, windows=[window], rows=[rows]))
    for part in parts:
        if part.leg is not None:
            features.matrices[part.leg].missing[:, part.place] = True
    return features
