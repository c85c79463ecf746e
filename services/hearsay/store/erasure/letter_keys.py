"""The table `dead_letter_keys`, which holds hashes of the names that each dead letter mentions.

A deletion finds by them the letters that it must blank. No field of a broken payload can be
trusted, so any word or cell counts as a name.
"""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, text

from hearsay_shared.posts import MAX_NAME_LENGTH, storable

# A shorter id or number can turn up in any record by chance.
_SHORTEST_DISTINCTIVE = 10
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|/)")
_WORD = re.compile(r"[\w:/.-]+")
_CELL = re.compile(r'[^",;|\t\n]+')
_ID_FIELD = re.compile(r'"(?:id|id_str)"\s*:\s*"?([^",}]+)')

# A reason can quote a value of the record.
REDACTED_REASON = r"""regexp_replace(reason, '([''"]).*\1', '...')"""
_BLANK = text(f"""
    WITH found AS (
        DELETE FROM dead_letter_keys WHERE keys && CAST(:keys AS bigint[]) RETURNING digest
    )
    UPDATE dead_letters SET payload = '', reason = {REDACTED_REASON}
    WHERE digest = ANY(array(TABLE found))
""")


class Mentions(NamedTuple):
    """The posts and authors that a dead letter may be about."""

    ids: set[str]
    """Values that are certainly ids of posts."""
    words: set[str]
    """Words and cells, any of which may be an author's handle or id."""

    @classmethod
    def of(cls, payload: str, post_id: str | None) -> "Mentions":
        plain = storable(_ESCAPE.sub(lambda found: chr(int(found[1] or "2f", 16)), payload))
        parts = {*_WORD.findall(plain), *(each.strip(" @") for each in set(_CELL.findall(plain)))}
        ids = {*_ID_FIELD.findall(plain), *filter(None, [post_id])}
        return cls(ids, set(filter(_is_distinctive, parts)))

    @property
    def post_ids(self) -> set[str]:
        return self.ids | _long(self.words)

    @property
    def keys(self) -> list[int]:
        return _keys(self.ids, self.words)


def blank_letters(
    connection: Connection, post_ids: Iterable[str] = (), authors: Iterable[str] = ()
) -> None:
    """Erase the payloads that name any of these posts or authors."""
    ids = set(post_ids)
    keys = _keys(ids, {*_long(ids), *filter(_is_distinctive, authors)})
    connection.execute(_BLANK, {"keys": keys})


def _is_distinctive(name: str) -> bool:
    is_short_number = len(name) < _SHORTEST_DISTINCTIVE and name.isdecimal()
    return 0 < len(name) <= MAX_NAME_LENGTH and not is_short_number


def _long(names: Iterable[str]) -> set[str]:
    return {each for each in names if len(each) >= _SHORTEST_DISTINCTIVE}


def _keys(ids: Iterable[str], words: Iterable[str]) -> list[int]:
    """Hash each name to 64 bits. Migration 0003 has stored keys of this form."""
    names = {each.lower().encode() for each in (*(f"id={key}" for key in ids), *words)}
    digests = (hashlib.md5(name, usedforsecurity=False).digest() for name in names)
    return [int.from_bytes(digest[:8], signed=True) for digest in digests]
