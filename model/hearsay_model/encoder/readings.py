"""The transformer's output for some texts, and the interface of whatever runs it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from hearsay_model.matrix import Rows
from hearsay_model.text.words import clean
from hearsay_shared.labels import Kind, Stance

Vectors = NDArray[np.float32]

SCORE, KINDS, STANCES = 0, slice(1, 1 + len(Kind)), slice(1 + len(Kind), None)
"""The heads' places among the logits."""
LOGITS = 1 + len(Kind) + len(Stance)
MARKS = RUMOR_MARK, REFUTATION_MARK = range(2)
MARKED_WORDS = 80


def input_of(text: str) -> str:
    """Return a post's text as the encoder reads it: no links or mentions, and bare hashtags."""
    return clean(text).replace("#", "")


class Readings(NamedTuple):
    """The vectors, logits and marks of some texts. Without fine-tuning, the last two are empty."""

    vectors: Vectors
    """[text, column]."""
    logits: Vectors
    """[text, logit]."""
    marks: Vectors
    """[text, word, mark]: how much more than usual a word adds toward rumor and refutation."""

    @classmethod
    def of_vectors(cls, vectors: Vectors) -> "Readings":
        nothing = np.zeros((len(vectors), MARKED_WORDS, 0), np.float32)
        return cls(vectors, nothing[:, 0], nothing)

    @classmethod
    def of_tokens(
        cls, texts: Sequence[str], encodings: Sequence[Encoding], outputs: Sequence[Vectors]
    ) -> "Readings":
        """Take the transformer's three outputs, and add up the marks of each word's tokens."""
        vectors, logits, by_token = outputs
        marks = np.zeros((len(texts), MARKED_WORDS + 1, by_token.shape[-1]), np.float32)
        for row, (text, encoding) in enumerate(zip(texts, encodings, strict=True)):
            own = by_token[row, : len(encoding)]
            np.add.at(marks[row], words_of_tokens(text, encoding), own - own.mean(0))
        return cls(vectors, logits, marks[:, :MARKED_WORDS])

    @classmethod
    def join(cls, parts: Sequence["Readings"]) -> "Readings":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Rows) -> "Readings":
        return Readings(*(part.take(rows, axis=0) for part in self))

    @property
    def kinds(self) -> list[Kind | None]:
        if not self.logits.size:
            return [None] * len(self.logits)
        return [list(Kind)[index] for index in self.logits[:, KINDS].argmax(1)]


def words_of_tokens(text: str, encoding: Encoding) -> list[int]:
    """Return the number of each token's word, or MARKED_WORDS if it has none or lies too late."""
    return [
        min(text.count(" ", 0, end - 1), MARKED_WORDS) if start < end else MARKED_WORDS
        for start, end in encoding.offsets
    ]


class Transformer(Protocol):
    """A way to run the transformer."""

    revision: str | None
    tokenizer: Tokenizer
    word_pieces: Vectors
    """[piece, column]: the vectors that the first layer reads."""

    def read(self, texts: Sequence[str]) -> Readings:
        """Read some texts. No text's reading depends on the others."""
