"""What a leg declares."""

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
    def encode(self, texts: Sequence[str], is_source: Sequence[bool]) -> Floats:
        """One vector for each text."""

    def read(self, texts: Sequence[str]) -> Readings:
        """What the transformer and its heads find in each text."""


@dataclass(frozen=True)
class TextModels:
    """What a leg can measure with."""

    encoder: TextEncoder
    stance: StanceModel | None = None


@dataclass(frozen=True)
class Leg:
    """A class of features, which the network attends over on its own before it weighs the legs."""

    name: str
    label: str
    tokens: Tokens
    measure: Callable[[Sequence[Post], TextModels], Matrix]
    """Gives one row for each post. A row depends on its post alone, so it can be cached."""
    features: tuple[Feature, ...] = ()
    relate: Callable[[Window], Matrix] | None = None
    """Gives further columns, which depend on the rest of the window."""
    can_be_missing: bool = False
    """Whether some platforms lack its features. Training then hides them at random."""
    uses_stance: bool = False
    """Whether `measure` must run again for each stance model, and so for each fold."""
