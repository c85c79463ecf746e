"""A score with its explanation, and what a reader must know about the model that gave it.

An `effect` is signed, in log-odds of rumor. An `attention` is a share from 0 to 1.
"""

import hashlib
import math
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Annotated, Protocol

from more_itertools import sliced
from msgspec import Meta, Struct

from hearsay_shared.labels import Kind, Veracity

ENGLISH = "en"
NO_LANGUAGE = "zxx"
UNDETERMINED = "undetermined"
_DIGEST_BYTES = 6
_RETRACTING_SHARE = 2 / 3


class Head(StrEnum):
    """One of the network's two outputs."""

    RUMOR = "rumor"
    VERACITY = "veracity"


class Unit(StrEnum):
    """The unit in which a feature's value is shown."""

    COUNT = "count"
    DAYS = "days"
    FLAG = "flag"
    MINUTES = "minutes"
    NUMBER = "number"
    SHARE = "share"


class Feature(Struct, frozen=True):
    """One named column of a leg's matrix."""

    name: str
    label: str
    unit: Unit = Unit.NUMBER


class Tokens(StrEnum):
    """The things that a leg attends over."""

    POSTS = "posts"
    FEATURES = "features"


class LegSpec(Struct, frozen=True):
    """A leg's name and the columns of its matrix. Only a leg over features names them."""

    name: str
    label: str
    tokens: Tokens
    columns: int
    features: tuple[Feature, ...] = ()


class TrainingData(Struct, frozen=True):
    """A summary of the data that a model was trained on."""

    dataset: str
    events: dict[str, int]
    """How many threads came from each event."""
    held_out: tuple[str, ...]
    thread_digests: bytes
    """Hashes of the threads' ids: enough to recognize a thread, and no copy of the data."""
    stance_replies: int = 0
    invented_posts: int = 0
    background_posts: int = 0
    """Real texts that the encoder had learned, on which the network learned to follow it."""

    def includes(self, thread_id: str) -> bool:
        return is_among(thread_id, self.thread_digests)

    def unseen(self, thread_ids: Iterable[str]) -> set[str]:
        """Return the ids of the threads that the model was not trained on."""
        return {thread_id for thread_id in thread_ids if not self.includes(thread_id)}


def digests_of(names: Iterable[str], earlier: bytes = b"") -> bytes:
    """Return the sorted hashes of some ids or texts, together with earlier ones."""
    return b"".join(sorted({*map(_digest, names), *sliced(earlier, _DIGEST_BYTES)}))


def is_among(name: str, digests: bytes) -> bool:
    def entry(start: int) -> bytes:
        return digests[start : start + _DIGEST_BYTES]

    wanted, starts = _digest(name), range(0, len(digests), _DIGEST_BYTES)
    return entry(bisect_left(starts, wanted, key=entry) * _DIGEST_BYTES) == wanted


def _digest(name: str) -> bytes:
    return hashlib.blake2b(name.encode(), digest_size=_DIGEST_BYTES).digest()


_Unsigned = Annotated[int, Meta(ge=0, lt=2**32)]


class Quote(Struct, frozen=True, array_like=True, gc=False):
    """The place of a source's telling words. It holds no text, which could outlive the post."""

    start: _Unsigned
    end: _Unsigned
    checksum: _Unsigned

    @classmethod
    def of(cls, text: str, start: int, end: int) -> "Quote":
        return cls(start, end, zlib.crc32(text[start:end].encode()))

    def find(self, text: str) -> str | None:
        """Return the words, or None if an edit has changed or moved them."""
        return text[self.start : self.end] if self == self.of(text, self.start, self.end) else None


class Scored(Protocol):
    """The parts of a score that decide whether a thread alerts."""

    @property
    def p_rumor(self) -> float: ...
    @property
    def language(self) -> str: ...
    @property
    def kind(self) -> str | None: ...


class ModelInfo(Struct, frozen=True):
    """A model's description, which is enough to read its scores without loading it."""

    version: str
    threshold: float
    legs: tuple[LegSpec, ...]
    training: TrainingData

    @property
    def features(self) -> dict[tuple[str, str], Feature]:
        """The features by leg and name, in the order in which a score lists them."""
        return {(leg.name, each.name): each for leg in self.legs for each in leg.features}

    def alerts_on(self, score: Scored) -> bool:
        return score.p_rumor >= self.threshold and may_alert(score.language, score.kind)

    def retracts_on(self, score: Scored) -> bool:
        """Say whether an alert is withdrawn. A score that hovers at the threshold is not enough."""
        return score.p_rumor < self.threshold * _RETRACTING_SHARE or score.kind == Kind.REFUTATION


def may_alert(language: str, kind: str | None) -> bool:
    """Say whether any score could alert: the model reads English, and a refutation is no rumor."""
    return language == ENGLISH and kind != Kind.REFUTATION


class LegEffect(Struct, frozen=True, gc=False):
    """One leg's part in a score."""

    leg: str
    attention: float
    effect: float


class FeatureEffect(Struct, frozen=True, gc=False):
    """One feature's part in a score."""

    leg: str
    feature: str
    value: float | None
    """The source's value, or None if it is missing."""
    reply_mean: float | None
    attention: float
    effect: float


class PostEffect(Struct, frozen=True, gc=False):
    """One post's part in a score."""

    post_id: str
    attention: float | None
    """The post's share, or None if no leg of the model attends over posts."""
    effect: float


class Score(Struct, frozen=True):
    """A thread's probabilities, with their explanation.

    `baseline` plus the legs' effects, or plus the posts', is the log-odds of `p_rumor`. For the
    veracity head, the sum is the lead of `leaning`'s logit over the other two's mean.
    """

    p_rumor: float
    p_true: float
    p_false: float
    p_unverified: float
    veracity: Veracity | None
    """The predicted veracity, or None ("undetermined") if the model is not reliably sure."""
    language: str
    baseline: float
    legs: list[LegEffect]
    features: list[FeatureEffect]
    posts: list[PostEffect]
    kind: Kind | None = None
    """The source's kind, or None if the model's encoder has not learned the kinds."""
    quote: str | None = None
    """The source's words that carried its kind or its score."""
    reasons: list[str] = []

    @property
    def chances(self) -> tuple[float, float, float]:
        """The three probabilities, in the order of `Veracity`."""
        return self.p_true, self.p_false, self.p_unverified

    @property
    def leaning(self) -> Veracity:
        """The likeliest veracity, however unsure the model is."""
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
    kind: Kind | None = None
    quote: Quote | None = None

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
            kind=self.kind,
        )


def _known(values: Iterable[float | None]) -> list[float | None]:
    return [None if value is None or math.isnan(value) else value for value in values]


class WordEffect(Struct, frozen=True):
    """Some words of a source, and how much the head's output would fall without them."""

    words: str
    effect: float
