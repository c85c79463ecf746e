"""What a source of posts can ask of either runner."""

from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from hearsay.records import ChangeRecord
from hearsay_shared.posts import Post

MANY_MESSAGES = 100
"""A live batch of this size has another close behind it."""


class Runner(Protocol):
    @property
    def model_version(self) -> str:
        """The model that scores what is sent."""

    def expect(self, source: Post) -> None:
        """Hear of a source while its data set is still being read. Idle cores can start on it."""

    def send(self, messages: Sequence[ChangeRecord]) -> None:
        """Hand over posts, blocking while the stages are behind.

        A source that is waiting calls this with no posts, at least once a second.
        """

    def flush(self) -> None:
        """Block until all that was sent so far, by anyone, is stored."""

    def finish(self, thread_ids: Collection[str], on_remaining: Callable[[int], None]) -> None:
        """Block until all that was sent is stored, and these threads have scores and claims."""
