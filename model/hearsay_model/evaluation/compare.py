"""Trained bundles on the same threads, none of which any of them was trained on."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hearsay_model.bundle import Bundle
from hearsay_model.evaluation.measures import Call, detection, judge_detection, judge_veracity
from hearsay_model.evaluation.results import Comparison, Difference
from hearsay_model.offline import Model
from hearsay_model.training.corpus import NO_EVENT
from hearsay_model.training.progress import Progress
from hearsay_shared.datasets.dataset import Conversation, Label, Veracity
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post

_THREADS_AT_ONCE = 500
_RESAMPLES = 500


class _Thread(NamedTuple):
    event: str
    label: Label
    posts: list[Post]


def compare(
    bundles: Mapping[str, Bundle],
    labeled: Sequence[Conversation],
    device: str,
    progress: Progress,
) -> Comparison:
    trainings = [bundle.settings.training for bundle in bundles.values()]
    unseen = {each.thread_id for each in labeled}
    for training in trainings:
        unseen = training.unseen(unseen)
    threads = [
        _Thread(each.event or NO_EVENT, each.label, each.posts)
        for each in labeled
        if each.label and each.thread_id in unseen
    ]
    if not threads:
        raise HearsayError(
            "every labeled thread was in a model's training data; "
            "train with --hold-out, or give other threads"
        )
    calls, leanings = {}, {}
    for name, bundle in bundles.items():
        progress.step(f"Scoring with model {bundle.version}", len(threads))
        calls[name], leanings[name] = _score(Model(bundle, device), threads, progress)

    rows = [row for row, each in enumerate(threads) if each.label.veracity]
    first, *later = bundles
    events = {each.event for each in threads} - {NO_EVENT}
    return Comparison(
        threads=len(threads),
        rumors=sum(each.label.is_rumor for each in threads),
        trained_on=len(labeled) - len(threads),
        seen_events=sorted(events & {event for each in trainings for event in each.events}),
        detection={name: judge_detection(threads, [each]) for name, each in calls.items()},
        veracity={
            name: judge_veracity([threads[row] for row in rows], [[each[row] for row in rows]])
            for name, each in leanings.items()
            if rows
        },
        differences={name: _differences(threads, calls[first], calls[name]) for name in later},
    )


def _score(
    model: Model, threads: Sequence[_Thread], progress: Progress
) -> tuple[list[Call], list[Veracity]]:
    info, cut = model.bundle.info, model.bundle.settings.calibration.cut
    calls, leanings = [], []
    for start in range(0, len(threads), _THREADS_AT_ONCE):
        for score in model.score(each.posts for each in threads[start : start + _THREADS_AT_ONCE]):
            calls.append(Call(score.p_rumor, cut, info.alerts_on(score.p_rumor, score.language)))
            leanings.append(score.leaning)
            progress.advance()
    return calls, leanings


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
