"""The folds of a cross-validation, which leaves out whole events wherever there are several."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut

from hearsay_model.training.corpus import Example

MOST_EVENT_FOLDS = 10
RANDOM_FOLDS = 5


class Fold(NamedTuple):
    """A division of the examples into those to train on and those to test on."""

    training: Sequence[Example]
    test: Sequence[Example]

    @classmethod
    def leaving_out(cls, test: Sequence[Example], examples: Sequence[Example]) -> "Fold":
        left_out = set(test)
        return cls([each for each in examples if each not in left_out], test)


def choose_folds(
    examples: Sequence[Example], seed: int
) -> tuple[Literal["events", "threads"], list[Fold]]:
    """Return what the folds leave out, and the folds. They are random if there is one event."""
    folds = event_folds(examples)
    return ("events", folds) if folds else ("threads", random_folds(examples, seed))


def event_folds(examples: Sequence[Example]) -> list[Fold]:
    """Return up to MOST_EVENT_FOLDS folds that test whole events, or none if there is one event."""
    events = [each.event for each in examples]
    if (count := len(set(events))) < 2:
        return []
    splitter = LeaveOneGroupOut() if count <= MOST_EVENT_FOLDS else GroupKFold(MOST_EVENT_FOLDS)
    splits = splitter.split(events, groups=events)
    return [Fold(*([examples[row] for row in rows] for rows in split)) for split in splits]


def random_folds(examples: Sequence[Example], seed: int) -> list[Fold]:
    """Return folds with like mixes of labels. They put one claim on both sides, which flatters."""
    shuffled = [examples[index] for index in np.random.default_rng(seed).permutation(len(examples))]
    shuffled.sort(key=lambda each: (each.label.is_rumor, each.label.veracity or ""))
    tests = (shuffled[start::RANDOM_FOLDS] for start in range(RANDOM_FOLDS))
    return [Fold.leaving_out(test, examples) for test in tests if test]
