"""The decision on when a claim is news. It is a pure function of the claim."""

from typing import NamedTuple

from hearsay_shared.claims import Claim, ClaimThread
from hearsay_shared.notices import Notice, NoticeKind

GROWTH_FACTOR = 10
LEAST_GROWN_SIZE = 50


class News(NamedTuple):
    """The notices that a claim calls for, and its `announced_size` once they are out."""

    notices: list[Notice]
    announced_size: int | None


def news_of(claim: Claim, min_reach: int) -> News:
    """Decide what people should now be told. A live thread counts once it has `min_reach`."""
    if claim.silenced:
        return News([], claim.announced_size)
    standing, reach = claim.standing, claim.reach
    size = len(standing) + reach

    def notice(kind: NoticeKind, about: ClaimThread) -> Notice:
        score = (about.thread_id, about.revision, about.model_version)
        return Notice(kind, claim.live, claim.claim_id, *score, about.reach, len(standing), reach)

    retractions = [
        notice(NoticeKind.RETRACTION, each)
        for each in claim.threads
        if each.status == "retracted" and set(each.told) == {NoticeKind.ALERT}
    ]
    spreading = [
        each for each in standing if each.told or not claim.live or each.reach >= min_reach
    ]
    if not spreading:  # If the claim comes back in another thread, that is news again.
        return News(retractions, None)
    lead = max(spreading, key=lambda each: each.reach)
    if claim.announced_size is None:
        if any(each.told for each in spreading):  # A detached thread was announced before.
            return News(retractions, size)
        return News([*retractions, notice(NoticeKind.ALERT, lead)], size)
    if size >= max(GROWTH_FACTOR * claim.announced_size, LEAST_GROWN_SIZE):
        return News([*retractions, notice(NoticeKind.GROWTH, lead)], size)
    return News(retractions, claim.announced_size)
