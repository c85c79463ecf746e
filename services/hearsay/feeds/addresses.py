"""The parser of a post's pasted address. Only its ids are used: the address is never fetched."""

import re
from typing import NamedTuple
from urllib.parse import unquote

_X = re.compile(
    r"(?:(?:https?://)?(?:www\.|mobile\.)?(?:x|twitter)\.com/(?:i/web|\w+)/status(?:es)?/)?"
    r"([0-9]{1,19})(?:[/?#].*)?",
    re.IGNORECASE,
)
_BLUESKY = re.compile(
    r"(?:(?:https?://)?(?:www\.)?bsky\.app/profile/|at://)@?([\w.:%-]+)"
    r"/(?:app\.bsky\.feed\.)?post/([\w.:~-]+)(?:[/?#].*)?",
    re.IGNORECASE,
)


class Address(NamedTuple):
    """A post on X or Bluesky, as its address names it."""

    key: str
    actor: str | None = None
    """A handle or a DID on Bluesky, and None on X."""

    @property
    def post_id(self) -> str | None:
        """The post's id, or None if the address has a handle, which only Bluesky can resolve."""
        if self.actor is None:
            return self.key
        known = self.actor.startswith("did:")
        return f"at://{self.actor}/app.bsky.feed.post/{self.key}" if known else None


def parse_address(text: str) -> Address | None:
    text = text.strip().strip("<>")
    if match := _X.fullmatch(text):
        return Address(match[1])
    match = _BLUESKY.fullmatch(text)
    return Address(match[2], unquote(match[1])) if match else None
