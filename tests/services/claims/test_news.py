"""When a claim is news. The decision needs no database."""

import pytest

from hearsay.claims.news import news_of
from hearsay_shared.claims import Claim, ClaimThread


def thread(name, reach=0, status="raised", told=()):
    return ClaimThread(name, status, reach, 1, "model", told)


def claim(*threads, live=True, silenced=False, announced_size=None):
    return Claim(7, live, silenced, announced_size, threads)


def news(claim, min_reach=3):
    notices, size = news_of(claim, min_reach)
    return [(each.kind, each.thread_id) for each in notices], size


def test_a_new_claim_is_announced_by_its_widest_thread_with_the_standing_totals():
    threads = thread("a", 3), thread("b", 9), thread("gone", 99, "deleted")
    [notice], size = news_of(claim(*threads), 3)
    assert (notice.kind, notice.thread_id, notice.reach) == ("alert", "b", 9)
    assert (notice.claim_id, notice.claim_threads, notice.claim_reach, size) == (7, 2, 12, 14)


def test_only_a_live_claim_waits_for_reach():
    assert news(claim(thread("a", 2))) == ([], None)
    assert news(claim(thread("a", 2), live=False)) == ([("alert", "a")], 3)


@pytest.mark.parametrize(
    ("announced", "reach", "grown"), [(4, 48, False), (4, 49, True), (9, 88, False), (9, 89, True)]
)
def test_growth_takes_ten_times_the_announced_size_and_at_least_fifty(announced, reach, grown):
    found = news(claim(thread("a", reach, told=["alert"]), announced_size=announced))
    assert found == (([("growth", "a")], reach + 1) if grown else ([], announced))


def test_only_an_announced_thread_is_retracted_and_only_once():
    told = {"a": ["alert"], "b": [], "c": ["alert", "retraction"]}
    threads = [thread(name, 5, "retracted", kinds) for name, kinds in told.items()]
    assert news(claim(*threads, announced_size=6)) == ([("retraction", "a")], None)


def test_a_silenced_claim_and_a_thread_that_was_announced_elsewhere_are_no_news():
    assert news(claim(thread("a", 999), silenced=True, announced_size=4)) == ([], 4)
    assert news(claim(thread("a", told=["alert"]))) == ([], 1)
