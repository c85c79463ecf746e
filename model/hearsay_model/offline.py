"""Score and explain whole threads with no service running. The runners must agree with this."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from hearsay_model.bundle import Bundle
from hearsay_model.featurizer import Featurizer
from hearsay_model.predict import Predictor
from hearsay_model.word_effects import word_effects
from hearsay_shared.posts import Post
from hearsay_shared.scores import Head, Score, WordEffect
from hearsay_shared.threads import window_of


class Model:
    """A bundle, by default the shipped one, loaded and ready."""

    def __init__(self, bundle: Bundle | Path | str | None = None, device: str = "auto") -> None:
        self.bundle = bundle if isinstance(bundle, Bundle) else Bundle.load(bundle)
        self._predictor = Predictor(self.bundle, device)
        self._featurizer = Featurizer.for_bundle(self.bundle, device)

    def score(self, threads: Iterable[Iterable[Post]], head: str = Head.RUMOR) -> list[Score]:
        """Score each thread, given as its posts in any order. The effects explain `head`."""
        windows = [window_of(posts) for posts in threads]
        return self._predictor.predict(self._featurizer.featurize(windows), Head(head))

    def words(self, thread: Iterable[Post], head: str = Head.RUMOR) -> list[WordEffect]:
        """The effect of each word of the thread's source."""
        return word_effects(window_of(thread), Head(head), partial(self.score, head=head))
