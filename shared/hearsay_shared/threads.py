"""A thread's window (the posts that the model reads) and its schedule (when it is scored)."""

from bisect import insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from hearsay_shared.posts import Post, distinct, posting_order

EARLIEST_REPLIES = 16
LATEST_REPLIES = 15
WINDOW_SIZE = 1 + EARLIEST_REPLIES + LATEST_REPLIES
# This keeps the largest window well under Kafka's default limit of 1 MB for a record.
CHARACTERS_READ = 2_000

Window = tuple[Post, ...]
"""The source, then the earliest and the latest replies in posting order."""


def is_scoring_step(post_count: int) -> bool:
    """Say whether a thread is scored at this size: 1, 2, 3, 5, 8, 13 and so on."""
    step, following = 1, 2
    while step < post_count:
        step, following = following, step + following
    return step == post_count


@dataclass
class Thread:
    """A thread's window and counters. Its size is bounded however many posts it has seen."""

    source: Post | None = None
    replies: list[Post] = field(default_factory=list)
    post_count: int = 0
    revision: int = 0
    """The number of changes to the model's input, which is 0 while there is no source."""

    def add(self, post: Post) -> bool:
        """Take a post not seen before, and say whether the schedule now asks for a score."""
        self.post_count += 1
        in_window = self.place(post)
        if self.source is None:
            return False
        if in_window:
            self.revision += 1
        return post.is_source or is_scoring_step(self.post_count)

    def place(self, post: Post) -> bool:
        """Put a post in the window, leaving the counters alone, and say whether it belongs."""
        if len(post.text) > CHARACTERS_READ or post.edit_ids:
            post = replace(post, text=post.text[:CHARACTERS_READ], edit_ids=())
        if post.is_source:
            self.source = post
            return True
        insort(self.replies, post, key=posting_order)
        return len(self.replies) < WINDOW_SIZE or self.replies.pop(EARLIEST_REPLIES) is not post

    @property
    def window_ids(self) -> list[str]:
        """The ids of the window's posts, even if the thread has no source."""
        return [post.id for post in (self.source, *self.replies) if post]

    @property
    def window(self) -> Window:
        if self.source is None:
            raise ValueError("a thread has no window without its source: the post with its id")
        return (self.source, *self.replies)


def window_of(posts: Iterable[Post]) -> Window:
    """Return the window of one thread's posts, given in any order. A repeated post counts once."""
    thread = Thread()
    for post in distinct(posts):
        thread.add(post)
    return thread.window


def scheduled_windows(posts: Iterable[Post]) -> Iterator[Window]:
    """Yield in order each window that a replay of one thread's distinct posts scores."""
    thread = Thread()
    scored = 0
    for post in sorted(posts, key=posting_order):
        if thread.add(post):
            scored = thread.revision
            yield thread.window
    if thread.revision > scored:
        yield thread.window
