"""What a feed can ask of either runner."""

from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from hearsay.records import ChangeRecord
from hearsay_shared.posts import Post

MANY_RECORDS = 100
"""A live batch of this size has another close behind it."""


class Runner(Protocol):
    """The way into the pipeline, whether its stages run in this command or on Kafka."""

    @property
    def model_version(self) -> str:
        """The model that scores what is sent."""

    def expect(self, source: Post) -> None:
        """Let idle cores start on a source, while its data set is still being read."""

    def send(self, records: Sequence[ChangeRecord]) -> None:
        """Hand over posts, blocking while the stages are behind.

        A feed that is waiting calls this with no posts, at least once a second.
        """

    def flush(self) -> None:
        """Block until all that was sent so far, by anyone, is stored."""

    def finish(self, thread_ids: Collection[str], on_remaining: Callable[[int], None]) -> None:
        """Block until all that was sent is stored, and these threads have scores and claims."""
