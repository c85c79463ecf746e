"""What a leg declares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from hearsay_model.matrix import Floats, Matrix
from hearsay_shared.posts import Post
from hearsay_shared.scores import Feature, Tokens


class TextEncoder(Protocol):
    def encode(self, texts: Sequence[str], is_source: Sequence[bool]) -> Floats:
        """One vector for each text."""


@dataclass(frozen=True)
class Leg:
    """A class of features, which the network attends over on its own before it weighs the legs."""

    name: str
    label: str
    tokens: Tokens
    measure: Callable[[Sequence[Post], TextEncoder], Matrix]
    """Gives one row for each post. A row depends on its post alone, so it can be cached."""
    features: tuple[Feature, ...] = ()
