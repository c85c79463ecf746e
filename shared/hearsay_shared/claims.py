"""A claim is one assertion, with the threads that spread it."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    """What a person found about a claim."""

    TRUE = "true"
    FALSE = "false"
    UNVERIFIED = "unverified"
    NOT_RUMOR = "not-rumor"


class ClaimThread(NamedTuple):
    """One of a claim's threads, with its alert's status and its latest score's key."""

    thread_id: str
    status: str
    reach: int
    revision: int
    model_version: str
    told: Sequence[str] = ()
    """The kinds of notice that have announced or retracted this thread."""


class Claim(NamedTuple):
    """A claim as it stands, with those of its threads that may notify people."""

    claim_id: int
    live: bool
    silenced: bool
    """Whether it is muted, or judged to be no rumor or no longer one."""
    announced_size: int | None
    """Its size at the last message, or None if people have not been told of it."""
    threads: Sequence[ClaimThread]

    @property
    def standing(self) -> list[ClaimThread]:
        """The threads whose alert is neither retracted nor deleted."""
        return [each for each in self.threads if each.status == "raised"]

    @property
    def reach(self) -> int:
        return sum(each.reach for each in self.standing)
