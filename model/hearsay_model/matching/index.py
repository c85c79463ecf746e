"""The index that finds a source's claim, by its words and its time."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hearsay_model.matrix import Floats
from hearsay_model.text.words import clean

HORIZON = timedelta(days=3)
"""Sources further apart than this are never compared."""

_STEM_LENGTH = 5
_FEWEST_SHARED = 2
# Breaking news moves on within hours. Past that, more time is no further evidence.
_HOURS_THAT_COUNT = 3
_DELAY_WEIGHT = 0.12
# Rarity counts this many imagined claims that lack the word, so that a few claims prove little.
_UNSEEN_CLAIMS = 20
_WORD = re.compile(r"\w+(?:'t)?")
_STOP_WORDS = re.compile(
    "a|about|after|all|also|an|and|are|as|at|be|been|but|by|for|from|had|has|have|he|her|his|i|in"
    "|into|is|it|its|more|now|of|on|or|our|s|she|that|the|their|there|they|this|to|was|we"
    "|were|what|who|will|with|you"
)
# How any rumor is passed on says nothing of which one it is.
_PASSING_ON = re.compile(
    "according|allegedly|apparently|breaking(news)?|claims?|developing|hearing|just|latest|media"
    "|news|report(s|ed|edly|ing)?|rt|rumou?rs?|said|say(s|ing)?|sources?|tells?|told|unconfirmed"
    "|updated?|urgent|via|(eye)?witness(es)?"
)
# Small words that turn a claim around, or into another one.
_TURNING = re.compile(
    r"\d+|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|dozens?|hundreds?"
    r"|\w+'t|(is|was|are|did|does|has|ca|wo)nt|(un)?confirm\w*"
    "|no|not|never|none|nobody|nothing|neither|cannot|without|fake|false|hoax|untrue|wrong|myth"
    r"|lies?|debunk\w*|den(y|ies|ied|ial)|refut\w+|retract\w*|correction|misinformation"
    "|by"  # "A sued B" and "A sued by B" swap their roles.
)
_Words = tuple[str, ...]


class Thresholds(NamedTuple):
    """The overlaps at which sources match. `benchmarks/claims.py` searches for them."""

    loose: float
    """The overlap of words, weighted by their rarity, at which a source joins a claim."""
    strict: float
    """The share of words that a strict match has in common. It is set higher, to be safe."""


CHOSEN = Thresholds(loose=0.2, strict=0.85)


@dataclass(frozen=True, slots=True)
class Wording:
    """A source's words and time, in the forms that matching compares."""

    words: _Words
    frame: _Words
    """The words with a blank for each name, which is any word with a capital."""
    stems: frozenset[str]
    turning_words: frozenset[str]
    hour: float

    @classmethod
    def of(cls, text: str, seen_at: datetime) -> "Wording":
        written = _WORD.findall(clean(text))
        found = [sys.intern(word.casefold()) for word in written]
        kept = [at for at, word in enumerate(found) if not _PASSING_ON.fullmatch(word)]
        words = tuple(found[at] for at in kept)
        frame = tuple("" if written[at][0].isupper() else found[at] for at in kept)
        return cls(
            words=words,
            # A headline capitalizes most words, so its capitals do not mark names.
            frame=frame if 2 * frame.count("") <= len(frame) else words,
            stems=frozenset(
                word[:_STEM_LENGTH] for word in words if not _STOP_WORDS.fullmatch(word)
            ),
            turning_words=frozenset(filter(_TURNING.fullmatch, set(found))),
            hour=seen_at.timestamp() / 3_600,
        )

    def can_repeat(self, other: "Wording") -> bool:
        """Say whether the two make one claim: a copy can only gain or lose whole words.

        Another name (Australia for Austria) or another order (B sues A) makes another claim.
        """
        short, long = sorted((self.words, other.words), key=len)
        rest = iter(long)
        return self.turning_words == other.turning_words and all(word in rest for word in short)


class Match(NamedTuple):
    """The claim that a source joins, and whether it inherits that claim's verdict or mute."""

    claim_id: int
    inherits: bool


class ClaimIndex:
    """An index of sources, by their place in `wordings`. Only settled ones can be joined."""

    def __init__(self, wordings: Sequence[Wording], thresholds: Thresholds = CHOSEN) -> None:
        self._wordings, self._thresholds = wordings, thresholds
        self._hours = np.array([each.hour for each in wordings])
        # The matrix has a row for each source, and a column for each stem.
        numbers: dict[str, int] = {}
        self._columns = [
            [numbers.setdefault(stem, len(numbers)) for stem in each.stems] for each in wordings
        ]
        self._sizes = np.fromiter(map(len, self._columns), np.intp)
        columns = np.fromiter(chain(*self._columns), np.intp)
        entries = np.ones(len(columns)), columns, np.r_[0, self._sizes.cumsum()]
        self._stems = csr_array(entries, shape=(len(wordings), len(numbers)))
        self._stems_by_claim: defaultdict[int, set[int]] = defaultdict(set)
        self._claims_by_frame: defaultdict[_Words, dict[_Words, int]] = defaultdict(dict)
        self._claims_with = np.zeros(len(numbers))
        self._claim_ids = np.zeros(len(wordings), np.int64)
        self._open, self._passes_on = np.zeros((2, len(wordings)), np.bool_)

    def settle(self, place: int, claim_id: int, judged: bool, inherited: bool) -> None:
        """Put a source into a claim.

        `judged` says that a person has given the claim a verdict, or muted it. A source that
        joined after that has `inherited` it, and passes nothing on, or matches could drift.
        """
        self._claim_ids[place] = claim_id
        self._open[place], self._passes_on[place] = not judged, judged and not inherited
        wording = self._wordings[place]
        self._claims_by_frame[wording.frame].setdefault(wording.words, claim_id)
        new = set(self._columns[place]) - self._stems_by_claim[claim_id]
        self._stems_by_claim[claim_id] |= new
        self._claims_with[list(new)] += 1

    def find_claim(self, place: int) -> Match | None:
        """Return the claim that a source joins, if any. A judged claim needs a strict match."""
        new, thresholds = self._wordings[place], self._thresholds
        hours = np.abs(self._hours - new.hour)
        near = hours * 3_600 <= HORIZON.total_seconds()
        own = np.zeros(len(self._claims_with))
        own[self._columns[place]] = 1
        shared = self._stems @ own

        if (judged := near & self._passes_on).any():
            shares = _cosines(shared, self._sizes, place)
            strict = np.flatnonzero(judged & (shares >= thresholds.strict))
            for at in strict[np.argsort(-shares[strict])]:
                if new.can_repeat(self._wordings[at]):
                    return Match(int(self._claim_ids[at]), inherits=True)

        # Rarity is counted in claims. In threads, a flood of one claim would drown its own words.
        rarity = np.log((len(self._stems_by_claim) + _UNSEEN_CLAIMS) / (self._claims_with + 1))
        overlap = _cosines(self._stems @ (own * rarity**2), self._stems @ rarity**2, place)
        overlap[shared < min(_FEWEST_SHARED, len(new.stems))] = 0
        delay = np.log1p(np.minimum(hours, _HOURS_THAT_COUNT))
        margins = overlap - _DELAY_WEIGHT * delay - thresholds.loose
        # The same sentence with other names, or with its names swapped, makes another claim.
        twins = self._claims_by_frame[new.frame]
        others = set(twins.values()) - {twins.get(new.words)}
        eligible = near & self._open & ~np.isin(self._claim_ids, list(others))
        return _best_claim(self._claim_ids[eligible], margins[eligible])


def _cosines(shared: np.ndarray, totals: np.ndarray, place: int) -> Floats:
    """Compare each source with the one at `place`, from their shared and their total weights."""
    cosines: Floats = shared / np.sqrt(totals * totals[place]).clip(1e-9)
    return cosines


def _best_claim(claim_ids: np.ndarray, margins: Floats) -> Match | None:
    """Return the claim that fits best, if any fits.

    A fit lies halfway between the nearest member, which lets claims drift, and the members' mean,
    which splits them.
    """
    claims, places = np.unique(claim_ids, return_inverse=True)
    if not len(claims):
        return None
    nearest = np.full(len(claims), -np.inf)
    np.maximum.at(nearest, places, margins)
    fits = nearest + np.bincount(places, margins) / np.bincount(places)
    return Match(int(claims[fits.argmax()]), inherits=False) if fits.max() >= 0 else None
