"""When a claim is worth a message, and which messages the hourly budget lets through."""

from collections.abc import Sequence
from typing import NamedTuple

from hearsay.store.claims.tracking import AlertState, ClaimState
from hearsay.store.outbox.notices import Notice, NoticeKind, Waiting

GROWTH_FACTOR = 10
LEAST_GROWN_SIZE = 50
DIGEST_SIZE = 10
"""Slack refuses very large messages."""


def review(
    claim: ClaimState, alerts: Sequence[AlertState], min_reach: int
) -> tuple[list[Notice], int | None]:
    """The messages that the claim now calls for, and its size at the last one."""
    if claim.silenced:
        return [], claim.announced_size
    standing = [each for each in alerts if each.status == "raised"]
    reach = sum(each.reach for each in standing)
    size = len(standing) + reach

    def notice(kind: NoticeKind, about: AlertState) -> Notice:
        score = (about.thread_id, about.revision, about.model_version)
        return Notice(kind, claim.live, claim.claim_id, *score, about.reach, len(standing), reach)

    notices = [
        notice(NoticeKind.RETRACTION, each)
        for each in alerts
        if each.status == "retracted" and set(each.told) == {NoticeKind.ALERT}
    ]
    spreading = [
        each for each in standing if each.told or not claim.live or each.reach >= min_reach
    ]
    if not spreading:  # If the claim comes back in another thread, that is news again.
        return notices, None
    lead = max(spreading, key=lambda each: each.reach)
    if claim.announced_size is None:
        told = any(each.told for each in spreading)  # As a thread that was detached.
        return notices if told else [*notices, notice(NoticeKind.ALERT, lead)], size
    if size >= max(GROWTH_FACTOR * claim.announced_size, LEAST_GROWN_SIZE):
        return [*notices, notice(NoticeKind.GROWTH, lead)], size
    return notices, claim.announced_size


class Rations(NamedTuple):
    singly: list[int]
    digests: list[list[int]]
    held: list[int]
    """Those that are newly held back."""


def ration(waiting: Sequence[Waiting], room: int, closing: bool) -> Rations:
    """Fit notices into `room` messages. What was held goes first, in digests.

    Word of a source always passes. When a run is `closing`, all that is left goes in digests.
    """
    urgent = [each.notice_id for each in waiting if each.kind == NoticeKind.SOURCE]
    held = [each.notice_id for each in waiting if each.held]
    fresh = [each.notice_id for each in waiting if not each.held and each.kind != NoticeKind.SOURCE]
    digests = _chunks(held)[: max(room, 0)]
    room = max(room - len(digests), 0)
    singly, rest = urgent + fresh[:room], fresh[room:]
    return Rations(singly, _chunks(held + rest), []) if closing else Rations(singly, digests, rest)


def _chunks(ids: list[int]) -> list[list[int]]:
    return [ids[start : start + DIGEST_SIZE] for start in range(0, len(ids), DIGEST_SIZE)]
