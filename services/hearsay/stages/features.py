"""Computes each window's matrices."""

from collections.abc import Sequence

from hearsay.records import FeaturesRecord, PackedMatrix, WindowRecord
from hearsay.runtime import metrics
from hearsay.stages.names import Stage
from hearsay_model.bundle import Bundle
from hearsay_model.features.featurizer import Featurizer, load_dictionaries


class FeatureWorker:
    def __init__(self, bundle: Bundle, device: str) -> None:
        self.model_version = bundle.version
        self._featurizer = Featurizer.for_bundle(bundle, device)
        load_dictionaries()

    @metrics.working(Stage.FEATURES)
    def process(self, windows: Sequence[WindowRecord]) -> list[FeaturesRecord]:
        computed = self._featurizer.featurize([window.posts for window in windows])
        metrics.add(Stage.FEATURES, metrics.Sample(len(windows)))
        return [
            FeaturesRecord(
                revision=window.revision,
                model_version=self.model_version,
                post_ids=features.post_ids,
                matrices={leg: PackedMatrix.of(each) for leg, each in features.matrices.items()},
                language=features.language,
                kind=features.kind,
                quote=features.quote,
            )
            for window, features in zip(windows, computed, strict=True)
        ]
