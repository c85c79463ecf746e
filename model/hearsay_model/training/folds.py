"""Divide threads into folds, by event wherever there are several."""

from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import GroupKFold

from hearsay_model.training.corpus import Example

MOST_EVENT_FOLDS = 10
RANDOM_FOLDS = 5


def event_folds(examples: Sequence[Example]) -> list[list[Example]]:
    """One fold for each event. Past MOST_EVENT_FOLDS, a fold takes several whole events."""
    events = [example.event for example in examples]
    if len(names := sorted(set(events))) <= MOST_EVENT_FOLDS:
        return [[each for each in examples if each.event == name] for name in names]
    splits = GroupKFold(MOST_EVENT_FOLDS).split(events, groups=events)
    return [[examples[index] for index in test] for _, test in splits]


def random_folds(examples: Sequence[Example], seed: int) -> list[list[Example]]:
    """Folds with the same mix of labels. They put one claim on both sides, which flatters."""
    shuffled = [examples[index] for index in np.random.default_rng(seed).permutation(len(examples))]
    shuffled.sort(key=lambda each: (each.label.is_rumor, each.label.veracity or ""))
    return [shuffled[start::RANDOM_FOLDS] for start in range(min(RANDOM_FOLDS, len(examples)))]


def without(examples: Sequence[Example], fold: Sequence[Example]) -> list[Example]:
    left_out = set(fold)
    return [example for example in examples if example not in left_out]
