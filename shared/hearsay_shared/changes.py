"""The changes that a feed reports beside posts, and the rules for two copies of one post."""

import re
from datetime import datetime

from msgspec import Struct

from hearsay_shared.errors import BadRecordError
from hearsay_shared.posts import EARLIEST, Author, Post, check_id, check_text, check_time

# X ends a shortened copy of a long post with an ellipsis, a link to the whole, or both.
_CUT_MARK = re.compile(r"(?:…|\.\.\.)?(?: https://t\.co/\w+){0,2}\Z")
_PLATFORM_ID = re.compile(r"[0-9]{16,19}|at://.+")


class Repost(Struct, frozen=True, omit_defaults=True):
    """A repost or a quote, which adds to the original's reach."""

    id: str
    original_id: str
    posted_at: datetime
    author_id: str | None = None

    def __post_init__(self) -> None:
        check_id("the repost's id", self.id)
        check_id("the original's id", self.original_id)
        check_text("the author's id", self.author_id)
        check_time("the posting time", self.posted_at)


class Deletion(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """An order to erase one post or repost, or all of an author's, and refuse later copies."""

    post_id: str | None = None
    author: str | None = None
    """The author's id or handle."""

    def __post_init__(self) -> None:
        if (self.post_id is None) == (self.author is None):
            raise BadRecordError("a deletion names either a post or an author")
        check_id("what the deletion names", self.name)

    @property
    def name(self) -> str:
        return self.post_id or self.author or ""


class AccountStatus(Struct, frozen=True):
    """An account's reversible closure, or its return. Of two statuses, the later counts."""

    author_id: str
    active: bool
    changed_at: datetime

    def __post_init__(self) -> None:
        check_id("the author's id", self.author_id)
        check_time("the time of the change", self.changed_at)


Change = Post | Repost | Deletion | AccountStatus

CONTRADICTION = "another post has this id, with another text and no later edited_at"
CLASH = "another origin has a thread with this id; ids must be unique across origins"


def supersedes(new: Post, old: Post) -> bool:
    """Say whether `new` wins: by a later edit, then by a whole text, then by having a profile."""
    return _rank(new) > _rank(old) and not contradicts(new, old)


def contradicts(new: Post, old: Post) -> bool:
    """Say whether two posts with one id cannot be copies of each other."""
    if new.edited_at != old.edited_at or new.text == old.text:
        return False
    short, whole = sorted((new.text, old.text), key=lambda text: len(_without_cut_mark(text)))
    return _without_cut_mark(short) == short or not whole.startswith(_without_cut_mark(short))


def clashes(new: Post, old: Post) -> bool:
    """Say whether two posts that share an id, but come from different origins, are unrelated."""
    # A true edit keeps the posting time of its post.
    edits_another = new.edited_at != old.edited_at and new.posted_at != old.posted_at
    return contradicts(new, old) or edits_another


def is_platform_id(post_id: str) -> bool:
    """Say whether X or Bluesky gave the id, so that it means one post whoever brings it."""
    return bool(_PLATFORM_ID.fullmatch(post_id))


def _rank(post: Post) -> tuple[datetime, int, bool]:
    has_profile = post.author != Author(post.author.id)
    return post.edited_at or EARLIEST, len(_without_cut_mark(post.text)), has_profile


def _without_cut_mark(text: str) -> str:
    return _CUT_MARK.sub("", text)
