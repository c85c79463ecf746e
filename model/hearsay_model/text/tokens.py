"""A text's tokens, each with its part of speech and its ratings."""

from functools import lru_cache
from typing import NamedTuple

from nltk.tokenize import TweetTokenizer
from textblob.en import parser

from hearsay_model.text.lexicons import load_norms, load_polarities
from hearsay_model.text.words import CACHED_WORDS

_TOKENIZER = TweetTokenizer(match_phone_numbers=False)
_PREDETERMINERS = {"all", "both", "half", "such", "quite"}


class Token(NamedTuple):
    """A word, number, emoji or punctuation mark. A hashtag counts as its word."""

    word: str
    """The word in lower case, or "" if the token is not a word."""
    tag: str
    """The Penn Treebank part-of-speech tag."""
    polarity: float
    norms: tuple[float, ...]


def tokenize(cleaned: str) -> list[Token]:
    """Return the tokens of a cleaned text. Each distinct word is split and looked up only once."""
    first, *rest = cleaned.split(" ")
    tokens = [*_split(first, True), *(token for chunk in rest for token in _split(chunk, False))]
    # The tagger has one tag for each word, so it misses the predeterminer in "all the".
    for place, token in enumerate(tokens[:-1]):
        if token.word in _PREDETERMINERS and tokens[place + 1].tag in ("DT", "PRP$"):
            tokens[place] = token._replace(tag="PDT")
    return tokens


@lru_cache(maxsize=CACHED_WORDS)
def _split(chunk: str, opens_text: bool) -> tuple[Token, ...]:
    return tuple(
        _look_up(token.lstrip("#") or token, opens_text and not place)
        for place, token in enumerate(_TOKENIZER.tokenize(chunk))
    )


@lru_cache(maxsize=CACHED_WORDS)
def _look_up(token: str, opens_text: bool) -> Token:
    # The only context that TextBlob's tagger uses is whether a token comes first.
    _, tag = parser.find_tags([token] if opens_text else [",", token])[-1]
    if tag.startswith("NN") and not any(map(str.isalnum, token)):  # It calls the unknown a noun.
        tag = "SYM"
    word = token.lower() if token[0].isalpha() else ""
    return Token(word, tag, load_polarities().get(word, 0.0), load_norms().get(word, ()))
