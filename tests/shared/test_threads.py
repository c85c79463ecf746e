import pytest
from hypothesis import given
from hypothesis import strategies as st

import invented
from hearsay_shared.threads import Thread, is_scoring_step, scheduled_windows, window_of


def test_the_schedule_grows():
    steps = [size for size in range(100) if is_scoring_step(size)]
    assert steps == [1, 2, 3, 5, 8, 13, 21, 34, 55, 89]


@given(st.integers(1, 60).flatmap(lambda size: st.permutations(range(size))))
def test_the_window_is_the_source_and_both_ends_in_any_order_of_arrival(order):
    posts = invented.thread("t", len(order))
    arrivals = [posts[index] for index in order]
    expected = posts if len(posts) <= 32 else posts[:17] + posts[-15:]
    assert list(window_of(arrivals + arrivals[:3])) == expected


def test_the_source_leads_even_if_a_reply_claims_to_be_older():
    forged = invented.post("t", 1, posted_at=invented.START.replace(year=2001))
    assert [post.id for post in window_of([forged, invented.post("t")])] == ["t", "t-1"]


def test_the_revision_rises_only_when_the_window_changes():
    posts = invented.thread("t", 40)
    thread = Thread()
    for post in posts[:20] + posts[21:]:
        thread.add(post)
    thread.add(posts[20])
    assert (thread.post_count, thread.revision) == (40, 39)


def test_scoring_starts_with_the_source_at_any_size():
    source, *replies = invented.thread("t", 4)
    thread = Thread()
    assert [thread.add(post) for post in (*replies, source)] == [False, False, False, True]
    assert thread.revision == 1


def test_replies_alone_have_no_window():
    with pytest.raises(ValueError, match="source"):
        window_of([invented.post("t", 1)])


@pytest.mark.parametrize(("size", "sizes"), [(1, [1]), (5, [1, 2, 3, 5]), (6, [1, 2, 3, 5, 6])])
def test_scheduled_windows_end_with_the_whole_thread_once(size, sizes):
    assert [len(window) for window in scheduled_windows(invented.thread("t", size))] == sizes
