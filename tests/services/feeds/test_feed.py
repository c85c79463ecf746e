"""The buffer between a feed's threads and the loop that sends their posts."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hearsay.feeds.feed import FeedBuffer
from invented import START, post


@pytest.mark.parametrize(("length", "room"), [(10, 500), (100_000, 40)])
def test_a_full_buffer_blocks_until_it_is_read_or_stopped(length, room):
    buffer, posts = FeedBuffer(threading.Event()), [post("a", 0, "x" * length)]
    for _ in range(room):
        buffer.add(posts, START)
    with ThreadPoolExecutor() as pool:
        adding = pool.submit(buffer.add, posts, START)
        try:
            with pytest.raises(TimeoutError):
                adding.result(0.3)
            taken = len(buffer.take())
            adding.result(60)
        finally:
            buffer.stopped.set()
    assert not buffer.add_and_wait(posts)
    assert taken + sum(map(len, iter(buffer.take, []))) == room + 1
