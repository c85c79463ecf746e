"""The model's Python entry point, which needs no service. The runners must agree with it."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from more_itertools import chunked
from scipy.special import softmax

from hearsay_model.bundle import Bundle
from hearsay_model.encoder.readings import STANCES, input_of
from hearsay_model.explain.word_effects import word_effects
from hearsay_model.features.featurizer import Featurizer
from hearsay_model.predict import Predictor
from hearsay_shared.errors import HearsayError
from hearsay_shared.labels import Stance
from hearsay_shared.posts import EARLIEST, Post, storable
from hearsay_shared.reasons import explain
from hearsay_shared.scores import Head, Score, WordEffect
from hearsay_shared.threads import CHARACTERS_READ, Window, window_of

ThreadOrText = Iterable[Post] | str
"""A thread's posts in any order, or the text of a source that has no replies."""

_AT_ONCE = 2_000


class Model:
    """A loaded bundle, by default the shipped one, that scores and explains whole threads."""

    def __init__(self, bundle: Bundle | Path | str | None = None, device: str = "auto") -> None:
        self.bundle = bundle if isinstance(bundle, Bundle) else Bundle.load(bundle)
        self.device, self._info = device, self.bundle.info
        self._predictor = Predictor(self.bundle, device)
        self._featurizer = Featurizer.for_bundle(self.bundle, device)

    def score(self, threads: Iterable[ThreadOrText], head: str = Head.RUMOR) -> list[Score]:
        """Score each thread or text. The effects explain `head`."""
        return list(self.stream(threads, head))

    def stream(self, threads: Iterable[ThreadOrText], head: str = Head.RUMOR) -> Iterator[Score]:
        """Yield the scores a batch at a time, so that any number of threads fits in memory."""
        for windows in chunked(map(_window, _not_one_text(threads)), _AT_ONCE):
            flat = self._predictor.predict_flat(self._featurizer.featurize(windows), Head(head))
            for each, window in zip(flat, windows, strict=True):
                yield explain(each, self._info, window[0].text, Head(head))

    def alerts_on(self, score: Score) -> bool:
        """Say whether a thread with this score raises an alert."""
        return self._info.alerts_on(score)

    def words(self, thread: ThreadOrText, head: str = Head.RUMOR) -> list[WordEffect]:
        """Return the effect of each word of the thread's source."""
        return word_effects(_window(thread), Head(head), partial(self.score, head=head))

    def stances(self, replies: Iterable[str]) -> list[dict[Stance, float]]:
        """Return the probability of each stance, for each reply's text."""
        if not self.bundle.settings.encoder.tuning:
            raise HearsayError(f"the encoder of model {self.bundle.version} has no head for stance")
        texts = [input_of(_window(text)[0].text) for text in _not_one_text(replies)]
        logits = self._featurizer.models.encoder.read(texts).logits[:, STANCES]
        return [dict(zip(Stance, softmax(row).tolist(), strict=True)) for row in logits]


def _not_one_text(threads: Iterable[ThreadOrText]) -> Iterable[ThreadOrText]:
    if isinstance(threads, str):  # It would be read as a text for each character.
        raise TypeError("expected a list of texts; put a single text in a list")
    return threads


def _window(thread: ThreadOrText) -> Window:
    if isinstance(thread, str):
        return (Post("text", "text", storable(thread.strip()[:CHARACTERS_READ]), EARLIEST),)
    return window_of(thread)
