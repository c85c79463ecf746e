"""The feature worker computes the matrices that the network reads of each window."""

from collections.abc import Sequence

from hearsay.records import FeaturesRecord, WindowRecord
from hearsay.runtime import metrics
from hearsay.stages.names import Stage
from hearsay_model.bundle import Bundle
from hearsay_model.features.featurizer import Featurizer, load_dictionaries
from hearsay_shared.posts import Post
from hearsay_shared.threads import window_of


class FeatureWorker:
    """The stage from windows to features. It writes nothing, and keeps only a bounded cache."""

    def __init__(self, bundle: Bundle, device: str) -> None:
        self._version = bundle.version
        self._featurizer = Featurizer.for_bundle(bundle, device)
        load_dictionaries()

    def process(self, windows: Sequence[WindowRecord]) -> list[FeaturesRecord]:
        with metrics.working(Stage.FEATURES, len(windows)):
            computed = self._featurizer.featurize([window.posts for window in windows])
            return [
                FeaturesRecord.of(window.revision, self._version, features)
                for window, features in zip(windows, computed, strict=True)
            ]

    def warm_cache(self, sources: Sequence[Post]) -> None:
        """Measure sources whose windows will come later."""
        with metrics.working(Stage.FEATURES):
            self._featurizer.featurize([window_of([each]) for each in sources])
