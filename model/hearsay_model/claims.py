"""Which threads pass on the same claim, by their sources' meaning, words and time."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from hearsay_model.bundle import BundleSettings, EncoderSettings
from hearsay_model.matrix import Features, Floats
from hearsay_model.text.words import clean

HORIZON = timedelta(days=3)
"""Sources further apart than this are never compared."""

_MEANING_COLUMNS = 384
_STEM_LENGTH = 5
# Words alone would match a long post in which only a name was changed.
_STRICT_MEANING = 0.97
# Breaking news moves on within hours. Past that, more time is no further evidence.
_HOURS_THAT_COUNT = 3
_WORD = re.compile(r"\w+(?:'t)?")
_COMMON = re.compile(
    "a|about|after|all|also|an|and|are|as|at|be|been|but|by|for|from|had|has|have|he|her|his|i|in"
    "|into|is|it|its|more|now|of|on|or|our|rt|s|she|that|the|their|there|they|this|to|via|was|we"
    "|were|what|who|will|with|you"
)
# Small words that turn a claim around, or into another one, and hardly move its vector.
_TURNING = re.compile(
    r"\d+|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|dozens?|hundreds?"
    r"|\w+'t|(is|was|are|did|does|has|ca|wo)nt|(un)?confirm\w*"
    "|no|not|never|none|nobody|nothing|neither|cannot|without|fake|false|hoax|untrue|wrong|myth"
    r"|lies?|debunk\w*|den(y|ies|ied|ial)|refut\w+|retract\w*|correction|misinformation"
)


class Thresholds(NamedTuple):
    """Chosen by `benchmarks/claims.py`."""

    meaning: float
    words: float
    """For grouping a source that has no vector."""
    strict: float
    """The share of its words that a strict match has in common."""


CHOSEN = Thresholds(meaning=0.905, words=0.375, strict=0.85)


def meaning_of(features: Features, settings: BundleSettings) -> bytes | None:
    """The source's sentence vector, if it is of the encoder that the thresholds are for."""
    latent, default = features.matrices.get("latent"), EncoderSettings()
    if not latent or settings.encoder.name != default.name:
        return None
    return latent.values[0, :_MEANING_COLUMNS].astype("<f2").tobytes()


@dataclass(frozen=True, slots=True)
class Gist:
    vector: Floats | None
    stems: frozenset[str]
    turns: frozenset[str]
    hour: float

    @classmethod
    def of(cls, text: str, posted_at: datetime, meaning: bytes | None) -> "Gist":
        words = _WORD.findall(clean(text).casefold())
        vector = np.frombuffer(meaning, "<f2").astype(np.float32) if meaning else None
        return cls(
            vector=None if vector is None else vector / max(float(np.linalg.norm(vector)), 1e-6),
            stems=frozenset(word[:_STEM_LENGTH] for word in words if not _COMMON.fullmatch(word)),
            turns=frozenset(filter(_TURNING.fullmatch, words)),
            hour=posted_at.timestamp() / 3_600,
        )


class Member(NamedTuple):
    gist: Gist
    claim_id: int
    judged: bool = False
    """Whether a person has given its claim a verdict, or muted it."""
    inherited: bool = False
    """Whether it joined after that. It passes nothing on, or matches could drift."""


class Match(NamedTuple):
    claim_id: int
    inherits: bool


def find_claim(
    new: Gist, members: Sequence[Member], thresholds: Thresholds = CHOSEN
) -> Match | None:
    """The claim that a new source joins. One that a person has judged takes only a strict match."""
    members = [
        each
        for each in members
        if abs(each.gist.hour - new.hour) * 3_600 <= HORIZON.total_seconds()
    ]
    if not members:
        return None
    gists = [each.gist for each in members]
    words = np.array([_overlap(new.stems, each.stems) for each in gists])
    meaning = np.full(len(gists), np.nan)
    if new.vector is not None:
        known = {at: each.vector for at, each in enumerate(gists) if each.vector is not None}
        meaning[list(known)] = np.reshape(list(known.values()), (-1, len(new.vector))) @ new.vector

    strict = np.where(meaning < _STRICT_MEANING, -1, words - thresholds.strict)
    for at in np.argsort(-strict)[: np.count_nonzero(strict >= 0)]:
        member = members[at]
        if member.judged and not member.inherited and member.gist.turns == new.turns:
            return Match(member.claim_id, inherits=True)

    hours = np.abs(np.array([each.hour for each in gists]) - new.hour)
    delay = np.log1p(np.minimum(hours, _HOURS_THAT_COUNT))
    # How far each pair lies above its threshold. Overlap spreads three times as wide as cosine.
    margins = np.where(
        np.isnan(meaning),
        (words - 0.06 * delay - thresholds.words) / 3,
        meaning + 0.05 * words - 0.04 * delay - thresholds.meaning,
    )
    is_open = [not each.judged for each in members]
    return _best_claim(np.array([each.claim_id for each in members])[is_open], margins[is_open])


def _best_claim(claim_ids: np.ndarray, margins: Floats) -> Match | None:
    """Halfway between the nearest member, which lets claims drift, and the mean, which splits."""
    claims, places = np.unique(claim_ids, return_inverse=True)
    if not len(claims):
        return None
    nearest = np.full(len(claims), -np.inf)
    np.maximum.at(nearest, places, margins)
    fits = nearest + np.bincount(places, margins) / np.bincount(places)
    return Match(int(claims[fits.argmax()]), inherits=False) if fits.max() >= 0 else None


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / math.sqrt(len(one) * len(other) or 1)
