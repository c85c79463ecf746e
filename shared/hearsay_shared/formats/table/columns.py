"""The columns of the plain format, under the names that people and other tools give them."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache

REQUIRED = ("id", "text", "created_at")
FOR_LEARNING = ("rumor", "kind", "score", "stance", "split")
"""Only `Purpose.LEARN` reads these, since other tools use the same names for other things."""


class Purpose(Enum):
    """The use that a file is read for, which decides the columns that it needs."""

    REPLAY = auto()
    SCORE = auto()
    LEARN = auto()

    @property
    def required(self) -> tuple[str, ...]:
        return REQUIRED if self is Purpose.REPLAY else ("text",)


# Of several names for one column in a file, the earliest here counts.
_NAMES = {
    "id": "post_id tweet_id status_id",
    "text": "full_text",
    "created_at": "posted_at",
    "thread_id": "conversation_id",
    "parent_id": "in_reply_to_id in_reply_to_status_id referenced_tweets.replied_to.id",
    "repost_of": "referenced_tweets.retweeted.id",
    "quote_of": "referenced_tweets.quoted.id",
    "edited_at": "",
    "url": "",
    "event": "",
    "label": "",
    "is_rumor": "is_rumour",
    "veracity": "",
    "author": "author_handle author.username username screen_name handle",
    "author_id": "user_id",
    "author_followers": "followers followers_count author.public_metrics.followers_count",
    "author_friends": "friends friends_count following author.public_metrics.following_count",
    "author_favorites": "author_favourites",
    "author_created_at": "account_created_at",
    "author_verified": "verified",
    "author_has_location": "has_location",
    **dict.fromkeys(FOR_LEARNING, ""),
}


def bare_name(name: str) -> str:
    """Return the name without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


_COLUMNS = {
    bare_name(name): column for column, names in _NAMES.items() for name in (column, *names.split())
}


@lru_cache(maxsize=64)
def find_columns(header: tuple[str, ...]) -> dict[str, int]:
    """Return the position of each known column."""
    positions = {bare_name(name): position for position, name in reversed(list(enumerate(header)))}
    found: dict[str, int] = {}
    for name, column in _COLUMNS.items():
        if name in positions:
            found.setdefault(column, positions[name])
    return found


def repeated_column(header: Sequence[str], purpose: Purpose) -> str | None:
    unread = () if purpose is Purpose.LEARN else FOR_LEARNING
    names = [name for name in map(bare_name, header) if name not in unread]
    return next((_COLUMNS[each] for each in _COLUMNS if names.count(each) > 1), None)
