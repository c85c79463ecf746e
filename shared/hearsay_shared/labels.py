"""The labels that a data set, a person or the model can give to a thread or a reply."""

from enum import StrEnum

from msgspec import Struct


class Veracity(StrEnum):
    """What became of a rumor. FALSE means misinformation, and TRUE means later confirmed."""

    TRUE = "true"
    FALSE = "false"
    UNVERIFIED = "unverified"


class Kind(StrEnum):
    """What a source does."""

    NO_CLAIM = "no-claim"
    ESTABLISHED = "established"
    UNCONFIRMED = "unconfirmed"
    DUBIOUS = "dubious"
    REFUTATION = "refutation"

    @property
    def is_rumor(self) -> bool:
        return self in (Kind.UNCONFIRMED, Kind.DUBIOUS)


class Stance(StrEnum):
    """What a post does with its thread's claim."""

    SUPPORT = "support"
    DENY = "deny"
    QUERY = "query"
    COMMENT = "comment"


class Split(StrEnum):
    TRAIN = "train"
    DEV = "dev"
    TEST = "test"


class Label(Struct, frozen=True):
    is_rumor: bool
    veracity: Veracity | None = None
    kind: Kind | None = None
    chance: float | None = None
    """How likely the labeler thought it a rumor, from 0 to 1."""
