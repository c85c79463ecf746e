"""What a source of posts can ask of either runner."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from hearsay.messages import ChangeMessage
from hearsay.settings import Settings
from hearsay.stages.names import Scope
from hearsay.store.database import Database
from hearsay_model.bundle import Bundle
from hearsay_shared.posts import Post

MANY_MESSAGES = 100
"""A live batch of this size has another close behind it."""


class Runner(Protocol):
    @property
    def model_version(self) -> str:
        """The model that scores what is sent."""

    def expect(self, source: Post) -> None:
        """Hear of a source while its data set is still being read. Idle cores can start on it."""

    def send(self, messages: Sequence[ChangeMessage]) -> None:
        """Hand over posts, blocking while the stages are behind.

        A source that is waiting calls this with no posts, at least once a second.
        """

    def flush(self) -> None:
        """Block until all that was sent so far, by anyone, is stored."""

    def finish(self, thread_ids: Collection[str], on_remaining: Callable[[int], None]) -> None:
        """Block until all that was sent is stored, and these threads have scores and claims."""


@contextmanager
def open_runner(
    settings: Settings, database: Database, scope: Scope = Scope.QUIET
) -> Iterator[Runner]:
    """`scope` says whose alerts must reach people while it is open.

    Raise HearsayError if the model, the broker, the workers or a channel are unusable.
    """
    # Each runner imports only its own heavy libraries.
    if settings.kafka:
        from hearsay.runners.kafka.runner import KafkaRunner

        with KafkaRunner.open(settings, database, scope) as runner:
            yield runner
    else:
        bundle = Bundle.load(settings.model)
        from hearsay.runners.embedded.runner import EmbeddedRunner

        with EmbeddedRunner.open(settings, database, bundle, scope) as embedded:
            yield embedded
