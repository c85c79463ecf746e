"""From a raw post to its tokens."""

import re

from nltk.tokenize import TweetTokenizer

_LINK_OR_MENTION = re.compile(r"https?://\S+|(?<!\w)@\w+(?:[.-]\w+)*", re.IGNORECASE)
_TOKENIZER = TweetTokenizer(match_phone_numbers=False)
_APOSTROPHES = str.maketrans("\u2018\u2019", "''")


def clean(text: str) -> str:
    """The text without links, mentions and repeated spaces. It can be empty."""
    return " ".join(_LINK_OR_MENTION.sub(" ", text).translate(_APOSTROPHES).split())


def tokenize(cleaned: str) -> list[str]:
    """Words, numbers, hashtags, emoticons and punctuation."""
    tokens: list[str] = _TOKENIZER.tokenize(cleaned)
    return tokens


def words_of(tokens: list[str]) -> list[str]:
    """The tokens that are words, in lower case. A hashtag counts as its word."""
    bare = (token.lstrip("#").lower() for token in tokens)
    return [word for word in bare if word[:1].isalpha()]
