"""The decision on which notices the hourly budget lets through. It is a pure function."""

from collections.abc import Sequence
from typing import NamedTuple

from more_itertools import chunked

from hearsay_shared.notices import NoticeKind, WaitingNotice

DIGEST_SIZE = 10
"""Slack refuses very large messages."""


class Release(NamedTuple):
    """The ids of the notices that go out singly, that go out in digests, and that must now wait."""

    singly: list[int]
    digests: list[list[int]]
    held: list[int]


def fit_budget(waiting: Sequence[WaitingNotice], room: int, closing: bool) -> Release:
    """Fit notices into `room` messages. The notices that were held back go first, in digests.

    Two things are sent even when the budget is spent: a feed's status, and the digests of all that
    is left when a run is `closing`.
    """
    status = [each.notice_id for each in waiting if each.kind == NoticeKind.STATUS]
    held = [each.notice_id for each in waiting if each.held]
    fresh = [each.notice_id for each in waiting if not each.held and each.kind != NoticeKind.STATUS]
    digests = list(chunked(held, DIGEST_SIZE))[:room]
    room -= len(digests)
    singly, rest = status + fresh[:room], fresh[room:]
    if closing:
        return Release(singly, list(chunked(held + rest, DIGEST_SIZE)), [])
    return Release(singly, digests, rest)
