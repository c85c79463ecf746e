"""From a raw post to its words."""

import re
from functools import lru_cache

CACHED_WORDS = 40_000
"""Most measures are taken once for each distinct word, and so many results are kept."""

_LINK_OR_MENTION = re.compile(r"https?://\S+|(?<!\w)@\w+(?:[.-]\w+)*", re.IGNORECASE)


@lru_cache(maxsize=4_096)  # Each leg asks for the same batch.
def clean(text: str) -> str:
    """The text without links, mentions and repeated spaces. It can be empty."""
    bare = _LINK_OR_MENTION.sub(" ", text).replace("\u2018", "'").replace("\u2019", "'")
    return " ".join(bare.split())
