"""Computes each window's matrices."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hearsay import vitals
from hearsay.messages import FeaturesMessage, PackedMatrix, WindowMessage
from hearsay.stages.names import Stage
from hearsay_model.bundle import Bundle
from hearsay_shared.posts import EARLIEST, Post

if TYPE_CHECKING:
    from hearsay_model.featurizer import Featurizer


class FeatureWorker:
    def __init__(self, bundle: Bundle, device: str) -> None:
        self.model_version = bundle.version
        self._bundle = bundle
        self._device = device
        self._featurizer: Featurizer | None = None

    def load(self) -> "Featurizer":
        """Load the encoder, once. It takes seconds, which a replay with nothing to score saves."""
        if self._featurizer is None:
            from hearsay_model.featurizer import Featurizer

            self._featurizer = Featurizer.for_bundle(self._bundle, self._device)
        return self._featurizer

    def warm_up(self) -> None:
        """Also load what the legs put off until their first post. A live one can't wait."""
        source = Post("1", "1", "A first post, to load the dictionaries.", EARLIEST)
        self.load().featurize([(source,)])

    def process(self, windows: Sequence[WindowMessage]) -> list[FeaturesMessage]:
        if not windows:
            return []
        computed = self.load().featurize([window.posts for window in windows])
        vitals.count(Stage.FEATURES, len(windows))
        return [
            FeaturesMessage(
                revision=window.revision,
                model_version=self.model_version,
                post_ids=features.post_ids,
                matrices={leg: PackedMatrix.of(each) for leg, each in features.matrices.items()},
                language=features.language,
            )
            for window, features in zip(windows, computed, strict=True)
        ]
