"""A score with its explanation, and what a reader must know about the model that gave it.

An `effect` is signed, in log-odds of rumor. An `attention` is a share from 0 to 1.
"""

import hashlib
import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from enum import StrEnum

from msgspec import Struct

from hearsay_shared.datasets.dataset import Veracity

ENGLISH = "en"
NO_LANGUAGE = "zxx"
UNDETERMINED = "undetermined"
_DIGEST_BYTES = 6
_RETRACTING_SHARE = 2 / 3


class Head(StrEnum):
    RUMOR = "rumor"
    VERACITY = "veracity"


class Unit(StrEnum):
    COUNT = "count"
    DAYS = "days"
    FLAG = "flag"
    MINUTES = "minutes"
    NUMBER = "number"
    SHARE = "share"


class Feature(Struct, frozen=True):
    name: str
    label: str
    unit: Unit = Unit.NUMBER


class Tokens(StrEnum):
    """What a leg attends over."""

    POSTS = "posts"
    FEATURES = "features"


class LegSpec(Struct, frozen=True):
    """A leg's matrix has one row for each post. Only a leg over features names its columns."""

    name: str
    label: str
    tokens: Tokens
    columns: int
    features: tuple[Feature, ...] = ()


class TrainingData(Struct, frozen=True):
    dataset: str
    events: dict[str, int]
    """How many threads came from each event."""
    held_out: tuple[str, ...]
    thread_digests: bytes
    """Hashes of the threads' ids: enough to recognize a thread, and no copy of the data."""
    stance_replies: int = 0
    invented_posts: int = 0

    @staticmethod
    def digest(thread_ids: Iterable[str]) -> bytes:
        return b"".join(sorted(map(_digest, thread_ids)))

    def includes(self, thread_id: str) -> bool:
        def entry(start: int) -> bytes:
            return self.thread_digests[start : start + _DIGEST_BYTES]

        wanted, starts = _digest(thread_id), range(0, len(self.thread_digests), _DIGEST_BYTES)
        return entry(bisect_left(starts, wanted, key=entry) * _DIGEST_BYTES) == wanted

    def unseen(self, thread_ids: Iterable[str]) -> set[str]:
        """Those of the threads that the model was not trained on."""
        return {thread_id for thread_id in thread_ids if not self.includes(thread_id)}


def _digest(thread_id: str) -> bytes:
    return hashlib.blake2b(thread_id.encode(), digest_size=_DIGEST_BYTES).digest()


class ModelInfo(Struct, frozen=True):
    version: str
    threshold: float
    legs: tuple[LegSpec, ...]
    training: TrainingData

    @property
    def features(self) -> dict[tuple[str, str], Feature]:
        """By leg and name, in the order of a score's features."""
        return {(leg.name, each.name): each for leg in self.legs for each in leg.features}

    def alerts_on(self, p_rumor: float, language: str) -> bool:
        """The model reads only English, so its score on other text means nothing."""
        return p_rumor >= self.threshold and language == ENGLISH

    def retracts_on(self, p_rumor: float) -> bool:
        """Well below the threshold, so that a score that hovers around it retracts nothing."""
        return p_rumor < self.threshold * _RETRACTING_SHARE


class LegEffect(Struct, frozen=True, gc=False):
    leg: str
    attention: float
    effect: float


class FeatureEffect(Struct, frozen=True, gc=False):
    leg: str
    feature: str
    value: float | None
    """The source's value, or None if it is missing."""
    reply_mean: float | None
    attention: float
    effect: float


class PostEffect(Struct, frozen=True, gc=False):
    post_id: str
    attention: float | None
    """None if no leg of the model attends over posts."""
    effect: float


class Score(Struct, frozen=True):
    """`baseline` plus the legs' effects, or plus the posts', is the log-odds of `p_rumor`.

    For the veracity head, the sum is the lead of `leaning`'s logit over the other two's mean.
    """

    p_rumor: float
    p_true: float
    p_false: float
    p_unverified: float
    veracity: Veracity | None
    """None, shown as "undetermined", unless the model has earned a verdict at this confidence."""
    language: str
    baseline: float
    legs: list[LegEffect]
    features: list[FeatureEffect]
    posts: list[PostEffect]

    @property
    def chances(self) -> tuple[float, float, float]:
        """In the order of `Veracity`."""
        return self.p_true, self.p_false, self.p_unverified

    @property
    def leaning(self) -> Veracity:
        """The likeliest veracity, which is no verdict."""
        return list(Veracity)[self.chances.index(max(self.chances))]


class FlatScore(Struct, frozen=True, gc=False):
    """A `Score` as it is stored, with a list for each field and no object for each part.

    The legs and the features are in the model's order. NaN can stand for None.
    """

    p_rumor: float
    p_true: float
    p_false: float
    p_unverified: float
    veracity: str
    language: str
    baseline: float
    leg_attention: list[float]
    leg_effects: list[float]
    feature_values: Sequence[float | None]
    feature_reply_means: Sequence[float | None]
    feature_attention: list[float]
    feature_effects: list[float]
    post_ids: Sequence[str]
    post_attention: Sequence[float | None]
    post_effects: list[float]

    def unfold(self, legs: Sequence[LegSpec]) -> Score:
        features = map(
            FeatureEffect,
            [leg.name for leg in legs for _ in leg.features],
            [feature.name for leg in legs for feature in leg.features],
            _known(self.feature_values),
            _known(self.feature_reply_means),
            self.feature_attention,
            self.feature_effects,
        )
        names = [leg.name for leg in legs]
        return Score(
            p_rumor=self.p_rumor,
            p_true=self.p_true,
            p_false=self.p_false,
            p_unverified=self.p_unverified,
            veracity=None if self.veracity == UNDETERMINED else Veracity(self.veracity),
            language=self.language,
            baseline=self.baseline,
            legs=list(map(LegEffect, names, self.leg_attention, self.leg_effects)),
            features=list(features),
            posts=list(
                map(PostEffect, self.post_ids, _known(self.post_attention), self.post_effects)
            ),
        )


def _known(values: Iterable[float | None]) -> list[float | None]:
    return [None if value is None or math.isnan(value) else value for value in values]


class WordEffect(Struct, frozen=True):
    """How much less the head would say without these words of the source."""

    words: str
    effect: float
