"""The comparison of trained bundles on labeled threads that none of them was trained on."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from hearsay_model.bundle import Bundle
from hearsay_model.evaluation import measures
from hearsay_model.evaluation.measures import Measurer, Prediction
from hearsay_model.evaluation.results import Comparison, Difference
from hearsay_model.training.corpus import NO_EVENT, LabeledThread
from hearsay_shared.datasets.dataset import Conversation
from hearsay_shared.scores import Score

_RESAMPLES = 500


def compare(
    bundles: Mapping[str, Bundle],
    unseen: Sequence[Conversation],
    scores: Mapping[str, Sequence[Score]],
    trained_on: int,
) -> Comparison | None:
    """Compare the bundles' scores for the unseen threads. Return None if none has a label."""
    threads = [LabeledThread(t.thread_id, t.event or NO_EVENT, t.label) for t in unseen if t.label]
    if not threads:
        return None
    has_veracity = [bool(each.label.veracity) for each in threads]
    detection, veracity, measurers = {}, {}, {}
    for name, bundle in bundles.items():
        info, cut = bundle.info, bundle.settings.calibration.cut
        labeled = list(compress(scores[name], (each.label for each in unseen)))
        predictions = [Prediction(each.p_rumor, cut, info.alerts_on(each)) for each in labeled]
        detection[name] = measures.detection_performance(threads, [predictions])
        measurers[name] = measures.detection_measurer([t.label for t in threads], predictions)
        if rumors := list(compress(threads, has_veracity)):
            guesses = [each.leaning for each in compress(labeled, has_veracity)]
            veracity[name] = measures.veracity_performance(rumors, [guesses])
    (_, first), *later = measurers.items()
    events = {each.event for each in threads} - {NO_EVENT}
    seen = {event for each in bundles.values() for event in each.settings.training.events}
    return Comparison(
        threads=len(threads),
        rumors=sum(each.label.is_rumor for each in threads),
        trained_on=trained_on,
        seen_events=sorted(events & seen),
        detection=detection,
        veracity=veracity,
        differences={name: _differences(first, each, len(threads)) for name, each in later},
    )


def _differences(before: Measurer, after: Measurer, threads: int) -> dict[str, Difference]:
    """Return each measure's change, by a bootstrap that gives both bundles the same samples."""

    def changes(rows: NDArray[np.intp]) -> dict[str, float]:
        pairs = zip(before(rows).items(), after(rows).values(), strict=True)
        return {key: new - old for (key, old), new in pairs if old is not None and new is not None}

    # SciPy's bootstrap has no interval for one thread, or if a sample leaves a measure undefined.
    samples = np.random.default_rng(0).integers(threads, size=(_RESAMPLES, threads))
    resampled = list(map(changes, samples))
    differences = {}
    for name, value in changes(np.arange(threads)).items():
        low, high = np.quantile([each[name] for each in resampled if name in each], [0.025, 0.975])
        differences[name] = Difference(value, float(low), float(high))
    return differences
