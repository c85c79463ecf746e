"""The declaration of a leg, and the text models that a leg can use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from hearsay_model.encoder.readings import Readings
from hearsay_model.matrix import Floats, Matrix
from hearsay_model.text.stance import StanceModel
from hearsay_shared.posts import Post
from hearsay_shared.scores import Feature, Tokens
from hearsay_shared.threads import Window


class TextEncoder(Protocol):
    """The sentence encoder as a leg sees it, so that legs need no torch."""

    def encode(self, texts: Sequence[str], is_source: Sequence[bool]) -> Floats:
        """Return one vector for each text."""

    def read(self, texts: Sequence[str]) -> Readings:
        """Return what the transformer and its heads find in each text."""


@dataclass(frozen=True)
class TextModels:
    """The trained models that a leg's `measure` is given."""

    encoder: TextEncoder
    stance: StanceModel | None = None


@dataclass(frozen=True)
class Leg:
    """A group of features, which the network attends over on its own before it weighs the legs."""

    name: str
    label: str
    tokens: Tokens
    measure: Callable[[Sequence[Post], TextModels], Matrix]
    """A function that returns a row for each post. Rows are cached, so use that post alone."""
    features: tuple[Feature, ...] = ()
    relate: Callable[[Window], Matrix] | None = None
    """A function that returns further columns, which depend on the rest of the window."""
    can_be_missing: bool = False
    """Whether some platforms lack its features. Training then hides them at random."""
    uses_stance: bool = False
    """Whether `measure` must run again for each stance model, and so for each fold."""
