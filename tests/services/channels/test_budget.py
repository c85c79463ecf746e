"""What the hourly budget lets through. The decision needs no database."""

from hypothesis import given
from hypothesis import strategies as st

from hearsay.channels.budget import DIGEST_SIZE, fit_budget
from hearsay_shared.notices import WaitingNotice

STATES = [("alert", False), ("alert", True), ("source", False)]


def waiting(states):
    return [WaitingNotice(number, *state) for number, state in enumerate(states)]


def test_held_notices_go_first_and_a_feeds_status_costs_nothing():
    fresh, held, status = STATES
    notices = waiting([held, held, fresh, fresh, status])
    assert fit_budget(notices, 2, closing=False) == ([4, 2], [[0, 1]], [3])
    assert fit_budget(notices, 0, closing=False) == ([4], [], [2, 3])


@given(st.lists(st.sampled_from(STATES), max_size=60), st.integers(0, 5))
def test_the_room_is_kept_and_a_closing_run_sends_each_notice_once(states, room):
    notices = waiting(states)
    singly, digests, _ = fit_budget(notices, room, closing=False)
    assert len(singly) + len(digests) <= room + states.count(STATES[2])
    singly, digests, held = fit_budget(notices, room, closing=True)
    assert sorted(singly + [n for each in digests for n in each]) == list(range(len(states)))
    assert held == []
    assert all(len(each) <= DIGEST_SIZE for each in digests)
