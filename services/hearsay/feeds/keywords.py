"""The words and phrases to watch for. They are only ever text: none is an operator or a pattern."""

import re
import unicodedata
from collections.abc import Iterable

from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import storable

MAX_KEYWORDS = 500
MAX_KEYWORD_LENGTH = 200


def parse_keywords(typed: Iterable[str]) -> list[str]:
    """Return the distinct keywords, sorted. A comma separates two, except within a number."""
    parts = (part for each in typed for part in re.split(r",(?!\d{3})", storable(each)))
    keywords = sorted(
        {" ".join(_fold(part).strip(' "\u201c\u201d').split()) for part in parts} - {""}
    )
    if len(keywords) > MAX_KEYWORDS or any(len(each) > MAX_KEYWORD_LENGTH for each in keywords):
        raise HearsayError(
            f"give at most {MAX_KEYWORDS} keywords, of at most {MAX_KEYWORD_LENGTH} characters each"
        )
    return keywords


class KeywordMatcher:
    """A search for keywords as whole words, in any case. A word also finds its hashtag."""

    def __init__(self, keywords: Iterable[str]) -> None:
        phrases = (r"\s+".join(map(re.escape, each.split())) for each in keywords)
        self._pattern = re.compile(rf"(?<!\w)(?:{'|'.join(phrases)})(?!\w)")

    def finds(self, text: str) -> bool:
        return bool(self._pattern.search(_fold(text)))


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
