"""Score whole threads with no service running. The runners must agree with this."""

from collections.abc import Iterable
from pathlib import Path

from hearsay_model.bundle import Bundle
from hearsay_model.featurizer import Featurizer
from hearsay_model.predict import Predictor
from hearsay_shared.posts import Post
from hearsay_shared.scores import Score
from hearsay_shared.threads import window_of


class Model:
    """A bundle, by default the shipped one, loaded and ready."""

    def __init__(self, folder: Path | str | None = None, device: str = "auto") -> None:
        self.bundle = Bundle.load(folder)
        self._predictor = Predictor(self.bundle, device)
        self._featurizer = Featurizer.for_bundle(self.bundle, device)

    def score(self, threads: Iterable[Iterable[Post]]) -> list[Score]:
        """Score each thread, given as its posts in any order."""
        windows = [window_of(posts) for posts in threads]
        return self._predictor.predict(self._featurizer.featurize(windows))
