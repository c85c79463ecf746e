"""Ways to run the encoder's transformer. Each module imports only the libraries that it needs."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from hearsay_shared.errors import HearsayError, first_line

Vectors = NDArray[np.float32]
T = TypeVar("T")


class Vocabulary(Protocol):
    """What is known of a model without running it."""

    @property
    def revision(self) -> str | None: ...

    @property
    def tokenizer(self) -> Tokenizer: ...

    @property
    def word_pieces(self) -> Vectors:
        """[piece, column]: the vectors that the first layer reads."""

    @property
    def columns(self) -> int:
        """The width of a text's vector."""


Embed = Callable[[Sequence[str]], Vectors]
"""One vector for each text, whatever the other texts are."""


def from_hub(name: str, load: Callable[[bool], T]) -> T:
    """Try `load` with the cache alone first: the hub's client asks the network even for a model
    that it has."""
    for cache_only in (True, False):
        try:
            return load(cache_only)
        except Exception as error:  # Absent files and the hub's client raise many unrelated types.
            cause = first_line(error)
    raise HearsayError(f"cannot load the sentence encoder {name}: {cause}")
