"""How a record that a stage cannot process is set aside, so that it holds up no other."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

from msgspec.structs import replace

from hearsay.records import FeaturesRecord, PostRecord, R, Record, WindowRecord, encode
from hearsay.stages.names import Stage
from hearsay.store.database import (
    Connection,
    Database,
    is_misconfiguration,
    outlasting_outages,
)
from hearsay.store.dead_letters import save_dead_letters
from hearsay.store.scores.due import give_up
from hearsay_shared.errors import DeadLetter, HearsayError, first_line

log = logging.getLogger(__name__)

Out = TypeVar("Out")

MOST_FAILING_THREADS = 10
"""If more threads than this fail and none works, the fault is the stage's and not theirs."""


class Splitter(Generic[R, Out]):
    """A guard around idempotent `work`. It halves a batch that fails twice, down to one record.

    That record becomes a dead letter, unless Postgres is merely down. A stage that scores gives
    its `model_version`, for `set_aside`.
    """

    def __init__(
        self, database: Database, work: Callable[[Sequence[R]], list[Out]], model_version: str = ""
    ) -> None:
        self._database, self._work, self._model_version = database, work, model_version
        self._failing: set[str] = set()

    def run(self, batch: Sequence[R]) -> list[Out]:
        """Return the work's results for the records that were not set aside."""
        failed: list[tuple[R, Exception]] = []
        results = self._run(batch, failed) if batch else []
        if len(failed) < len(batch):
            self._failing.clear()
        else:
            self._failing.update(record.thread_id for record in batch)
            if failed and len(self._failing) > MOST_FAILING_THREADS:
                raise failed[0][1]
        for record, error in failed:
            kind = type(getattr(error, "orig", error)).__name__
            reason = f"{kind}: {first_line(error)}"
            self._database.run(set_aside, record, reason, self._model_version)
            log.warning("A record keeps failing with %s; see `hearsay dead-letters`", kind)
        return results

    def _run(self, batch: Sequence[R], failed: list[tuple[R, Exception]]) -> list[Out]:
        attempt = partial(self._work, batch)
        if len(batch) == 1:
            attempt = partial(outlasting_outages, attempt)
        for _ in range(2):
            try:
                return attempt()
            except Exception as error:
                if isinstance(error, HearsayError) or is_misconfiguration(error):
                    raise
                self._database.run(lambda _: None)  # A real outage is waited out here.
                failure = error
        if len(batch) == 1:
            failed.append((batch[0], failure))
            return []
        middle = len(batch) // 2
        return self._run(batch[:middle], failed) + self._run(batch[middle:], failed)


def set_aside(connection: Connection, record: Record, reason: str, model_version: str) -> None:
    """Make the record a dead letter. Nobody waits for the score of a window that is set aside."""
    save_dead_letters(connection, [dead_letter(record, reason)])
    if isinstance(record, WindowRecord | FeaturesRecord):
        give_up(connection, record.revision, model_version)


def dead_letter(record: Record, reason: str) -> DeadLetter:
    """Make a dead letter that is the same however often the record is sent."""
    if isinstance(record, WindowRecord | FeaturesRecord):
        stage = Stage.FEATURES if isinstance(record, WindowRecord) else Stage.SCORER
        location = f"thread {record.thread_id}, revision {record.revision.number}"
        payload = encode(replace(record, revision=replace(record.revision, sent_at=None)))
        return DeadLetter(stage, location, reason, payload)
    if isinstance(record, PostRecord):
        post_id, payload = record.post.id, encode(record.without_hints())
        return DeadLetter(Stage.AGGREGATOR, f"post {post_id}", reason, payload, post_id)
    return DeadLetter(Stage.AGGREGATOR, str(record.__struct_config__.tag), reason, encode(record))
