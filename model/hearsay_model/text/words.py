"""The cleaning of a post's text, which comes before any measure of its words."""

import re
from functools import lru_cache

CACHED_WORDS = 40_000
"""The size of each cache that keeps a result for each distinct word."""

_LINK_OR_MENTION = re.compile(r"https?://\S+|(?<!\w)@\w+(?:[.-]\w+)*", re.IGNORECASE)


@lru_cache(maxsize=4_096)  # Each leg asks for the same batch.
def clean(text: str) -> str:
    """Return the text without links, mentions and repeated spaces. The result can be empty."""
    bare = _LINK_OR_MENTION.sub(" ", text).replace("\u2018", "'").replace("\u2019", "'")
    return " ".join(bare.split())
