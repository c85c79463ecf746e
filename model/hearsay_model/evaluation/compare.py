"""Trained bundles on the same threads, none of which any of them was trained on."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hearsay_model.bundle import Bundle
from hearsay_model.evaluation.measures import Call, detection, judge_detection, judge_veracity
from hearsay_model.evaluation.results import Comparison, Difference
from hearsay_model.training.corpus import NO_EVENT
from hearsay_shared.datasets.dataset import Conversation
from hearsay_shared.labels import Label
from hearsay_shared.scores import Score

_RESAMPLES = 500


class _Thread(NamedTuple):
    event: str
    label: Label


def compare(
    bundles: Mapping[str, Bundle],
    unseen: Sequence[Conversation],
    scores: Mapping[str, Sequence[Score]],
    trained_on: int,
) -> Comparison | None:
    """`scores` has each bundle's for the unseen threads. Return None if none has a label."""
    threads = [_Thread(each.event or NO_EVENT, each.label) for each in unseen if each.label]
    if not threads:
        return None
    calls, leanings = {}, {}
    for name, bundle in bundles.items():
        info, cut = bundle.info, bundle.settings.calibration.cut
        labeled = [score for each, score in zip(unseen, scores[name], strict=True) if each.label]
        calls[name] = [Call(each.p_rumor, cut, info.alerts_on(each)) for each in labeled]
        leanings[name] = [each.leaning for each in labeled]

    rows = [row for row, each in enumerate(threads) if each.label.veracity]
    first, *later = bundles
    events = {each.event for each in threads} - {NO_EVENT}
    seen = {event for each in bundles.values() for event in each.settings.training.events}
    return Comparison(
        threads=len(threads),
        rumors=sum(each.label.is_rumor for each in threads),
        trained_on=trained_on,
        seen_events=sorted(events & seen),
        detection={name: judge_detection(threads, [each]) for name, each in calls.items()},
        veracity={
            name: judge_veracity([threads[row] for row in rows], [[each[row] for row in rows]])
            for name, each in leanings.items()
            if rows
        },
        differences={name: _differences(threads, calls[first], calls[name]) for name in later},
    )


def _differences(
    threads: Sequence[_Thread], first: Sequence[Call], second: Sequence[Call]
) -> dict[str, Difference]:
    """A paired bootstrap: both bundles meet the same resampled threads."""
    before, after = detection(threads, first), detection(threads, second)
    samples = np.random.default_rng(0).integers(len(threads), size=(_RESAMPLES, len(threads)))
    whole, *resampled = [
        {
            name: new - old
            for (name, old), new in zip(before(rows).items(), after(rows).values(), strict=True)
            if old is not None and new is not None
        }
        for rows in (np.arange(len(threads)), *samples)
    ]
    differences = {}
    for name, value in whole.items():
        low, high = np.quantile([each[name] for each in resampled if name in each], [0.025, 0.975])
        differences[name] = Difference(value, float(low), float(high))
    return differences
