"""The labels that a data set, a person or the model can give to a thread or a reply."""

from enum import StrEnum

from msgspec import Struct

NO_CLASS = -100  # The class that torch's cross-entropy ignores.


class Veracity(StrEnum):
    """The outcome of a rumor. FALSE means misinformation, and TRUE means later confirmed."""

    TRUE = "true"
    FALSE = "false"
    UNVERIFIED = "unverified"


class Kind(StrEnum):
    """The kind of a source, which says what it does with a claim."""

    NO_CLAIM = "no-claim"
    ESTABLISHED = "established"
    UNCONFIRMED = "unconfirmed"
    DUBIOUS = "dubious"
    REFUTATION = "refutation"

    @property
    def is_rumor(self) -> bool:
        return self in (Kind.UNCONFIRMED, Kind.DUBIOUS)


class Stance(StrEnum):
    """A post's position on its thread's claim."""

    SUPPORT = "support"
    DENY = "deny"
    QUERY = "query"
    COMMENT = "comment"


class Split(StrEnum):
    """A part of a data set's own division."""

    TRAIN = "train"
    DEV = "dev"
    TEST = "test"


class Label(Struct, frozen=True):
    """A data set's labels for one thread."""

    is_rumor: bool
    veracity: Veracity | None = None
    kind: Kind | None = None
    chance: float | None = None
    """How likely the labeler thought it a rumor, from 0 to 1."""


def class_of(label: StrEnum | None) -> int:
    """Return the label's place in its enum, which is its class in a model's output."""
    return list(type(label)).index(label) if label else NO_CLASS
