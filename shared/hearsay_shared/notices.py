"""A notice is a piece of news that waits in the outbox. A channel gets it as a message."""

from enum import StrEnum
from typing import NamedTuple


class NoticeKind(StrEnum):
    """What a notice tells of. The values are stored."""

    ALERT = "alert"
    GROWTH = "growth"
    RETRACTION = "retraction"
    DIGEST = "digest"
    STATUS = "source"
    """A feed or a channel has trouble, or has recovered."""


class Notice(NamedTuple):
    """A piece of news, with the figures as they stood, so that a repeat says the same."""

    kind: str
    live: bool
    claim_id: int | None = None
    thread_id: str | None = None
    revision: int | None = None
    model_version: str | None = None
    reach: int | None = None
    claim_threads: int | None = None
    claim_reach: int | None = None
    detail: str | None = None


class WaitingNotice(NamedTuple):
    """A notice that the hourly budget has not let through yet."""

    notice_id: int
    kind: str
    held: bool
    """Whether the budget has already held it back once."""
