"""The tokens of many texts as one table. Each distinct word is looked up once."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np
from nltk.tokenize import TweetTokenizer
from numpy.typing import NDArray

from hearsay_model.matrix import Floats
from hearsay_model.text.lexicons import NORMS, norms_of, polarity_of
from hearsay_model.text.tags import tag_of
from hearsay_model.text.words import CACHED_WORDS

# It is given one word at a time, so that each result can be cached.
_TOKENIZER = TweetTokenizer(match_phone_numbers=False)
_FIELDS = ("tag", "words", "polarity", "rated", *NORMS)
_RECORD = struct.Struct(f"{len(_FIELDS)}f")


@dataclass(frozen=True)
class TokenTable:
    words: list[list[str]]
    """Each text's, in lower case. A hashtag counts as its word."""
    owners: NDArray[np.intp]
    """[token]: its text."""
    records: NDArray[np.void]
    """[token]: its tag's number, and what it adds to each of its text's totals."""

    @classmethod
    def of(cls, cleaned: Sequence[str]) -> "TokenTable":
        words, records = [], []
        for text in cleaned:
            first, *rest = text.split(" ")
            its_words, its_records = zip(_read(first, True), *map(_read, rest), strict=True)
            words.append(list(chain.from_iterable(its_words)))
            records.append(b"".join(its_records))
        owners = np.repeat(np.arange(len(cleaned)), [len(each) // _RECORD.size for each in records])
        fields = np.dtype([(name, np.float32) for name in _FIELDS])
        return cls(words, owners, np.frombuffer(b"".join(records), fields))

    def mean(self, field: str, over: str = "words") -> Floats:
        """[text]: NaN if it has none of what the mean is over."""
        total, count = (
            np.bincount(self.owners, self.records[name], len(self.words)) for name in (field, over)
        )
        return total / np.where(count > 0, count, np.nan)


@lru_cache(maxsize=CACHED_WORDS)
def _read(unspaced: str, opens: bool = False) -> tuple[tuple[str, ...], bytes]:
    words, records = [], []
    for place, token in enumerate(_TOKENIZER.tokenize(unspaced)):
        word, record = _look_up(token.lstrip("#") or token, opens and not place)
        words += [word] if word else []
        records.append(record)
    return tuple(words), b"".join(records)


@lru_cache(maxsize=CACHED_WORDS)
def _look_up(token: str, opens: bool) -> tuple[str, bytes]:
    word = token.lower() if token[0].isalpha() else ""
    norms = norms_of(word)
    ratings = polarity_of(word), bool(norms), *(norms or [0] * len(NORMS))
    return word, _RECORD.pack(tag_of(token, opens), bool(word), *ratings)
