"""A post and its author, in a form that every stage and Postgres can take."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from more_itertools import unique_everseen
from msgspec import Struct

from hearsay_shared.errors import BadRecordError

MAX_NAME_LENGTH = 256
MAX_TEXT_LENGTH = 100_000
MAX_LINK_LENGTH = 1_000
MAX_EDITS = 100
MAX_COUNT = 2**63 - 1
EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
LATEST = datetime(2200, 1, 1, tzinfo=UTC)

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_LINK = re.compile(r"https?://[\w.~:/?#@!$&'()*+,;=%\[\]-]+")


def storable(text: str) -> str:
    """Replace NUL and lone surrogates, which occur in real posts and which Postgres refuses."""
    return _UNSTORABLE.sub("\ufffd", text)


def storable_name(name: str) -> str:
    return storable(name)[:MAX_NAME_LENGTH]


def check_text(field: str, text: str | None, limit: int = MAX_NAME_LENGTH) -> None:
    """Raise BadRecordError unless the text can be stored."""
    if text is None:
        return
    if len(text) > limit:
        raise BadRecordError(f"{field} is longer than {limit:,} characters")
    if _UNSTORABLE.search(text):
        raise BadRecordError(f"{field} holds a NUL or a lone surrogate")


def is_plausible(time: datetime) -> bool:
    return time.tzinfo is not None and EARLIEST <= time < LATEST


def is_link(text: str) -> bool:
    """Say whether the text is a web address that cannot break out of a message's link."""
    return len(text) <= MAX_LINK_LENGTH and bool(_LINK.fullmatch(text))


def check_id(field: str, value: str) -> None:
    if not value:
        raise BadRecordError(f"{field} is empty")
    check_text(field, value)


def check_time(field: str, time: datetime | None) -> None:
    if time is not None and not is_plausible(time):
        raise BadRecordError(f"{field} needs a time zone and a year from 1970 to 2199")


class Author(Struct, frozen=True, omit_defaults=True, gc=False):
    """A profile as it stood when the post was collected. Any field can be unknown."""

    id: str | None = None
    handle: str | None = None
    followers: int | None = None
    friends: int | None = None
    favorites: int | None = None
    created_at: datetime | None = None
    verified: bool | None = None
    has_location: bool | None = None

    def __post_init__(self) -> None:
        check_text("the author's id", self.id)
        check_text("the author's handle", self.handle)
        check_time("the account's creation time", self.created_at)
        for count in (self.followers, self.friends, self.favorites):
            if count is not None and not 0 <= count <= MAX_COUNT:
                raise BadRecordError("a count in the author's profile is out of range")


class Post(Struct, frozen=True, omit_defaults=True, gc=False):
    """A thread's source, whose id is the thread's id, or one of its replies."""

    id: str
    thread_id: str
    text: str
    posted_at: datetime
    parent_id: str | None = None
    author: Author = Author()
    edited_at: datetime | None = None
    url: str | None = None
    """The address at which a person can see the post. Only a source's is kept."""
    edit_ids: tuple[str, ...] = ()
    """The ids that X gave to its edits. `id` stays that of the first version."""
    loose: bool = False
    """Whether `thread_id` may name any post of the conversation, such as only the parent."""

    def __post_init__(self) -> None:
        check_id("the post's id", self.id)
        check_id("the thread's id", self.thread_id)
        check_text("the parent's id", self.parent_id)
        check_text("the text", self.text, MAX_TEXT_LENGTH)
        check_time("the posting time", self.posted_at)
        check_time("the time of the edit", self.edited_at)
        if self.url is not None and not is_link(self.url):
            raise BadRecordError("the post's url is not a plain http or https address")
        if len(self.edit_ids) > MAX_EDITS:
            raise BadRecordError(f"the post has more than {MAX_EDITS} edits")
        for edit_id in self.edit_ids:
            check_id("an edit's id", edit_id)

    @property
    def is_source(self) -> bool:
        return self.id == self.thread_id

    @property
    def size(self) -> int:
        """The characters in the two fields that can be large, by which batches are bounded."""
        return len(self.text) + MAX_NAME_LENGTH * len(self.edit_ids)


def posting_order(post: Post) -> tuple[datetime, str]:
    """Return a sort key. The id breaks ties, so that the order of arrival never matters."""
    return post.posted_at, post.id


def distinct(posts: Iterable[Post]) -> list[Post]:
    """Return the first copy of each post, in posting order."""
    return sorted(unique_everseen(posts, lambda post: post.id), key=posting_order)
