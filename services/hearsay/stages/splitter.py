"""Work on batches in such a way that one bad record cannot hold up the others."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

from hearsay.records import FeaturesRecord, M, WindowRecord
from hearsay.runtime.outages import until_it_works
from hearsay.stages.refusals import dead_letter
from hearsay.store.database import Connection, Database, DatabaseDownError, is_misconfiguration
from hearsay.store.dead_letters import save_dead_letters
from hearsay.store.scores.due import give_up
from hearsay_shared.errors import HearsayError, first_line

log = logging.getLogger(__name__)

R = TypeVar("R")

MOST_FAILING_THREADS = 10
"""If more threads than this fail and none works, the fault is the stage's and not theirs."""


class Splitter(Generic[M, R]):
    """Runs idempotent `work`, and halves a batch that fails twice until one record is left.

    That record becomes a dead letter, unless Postgres is merely down. A stage that scores gives
    its `model_version`, so that nobody waits for the score of a window that was set aside.
    """

    def __init__(
        self, database: Database, work: Callable[[Sequence[M]], list[R]], model_version: str = ""
    ) -> None:
        self._database, self._work, self._model_version = database, work, model_version
        self._failing: set[str] = set()

    def run(self, batch: Sequence[M], started: Callable[[], list[R]] | None = None) -> list[R]:
        """Return the work's results. `started` finishes a first attempt that is under way."""
        failed: list[tuple[M, Exception]] = []
        results = self._run(batch, failed, started) if batch else []
        if len(failed) < len(batch):
            self._failing.clear()
        else:
            self._failing.update(message.thread_id for message in batch)
            if failed and len(self._failing) > MOST_FAILING_THREADS:
                raise failed[0][1]
        for message, error in failed:
            kind = type(getattr(error, "orig", error)).__name__
            self._database.run(self._set_aside, message, f"{kind}: {first_line(error)}")
            log.warning("A record keeps failing with %s; see `hearsay dead-letters`", kind)
        return results

    def _run(
        self,
        batch: Sequence[M],
        failed: list[tuple[M, Exception]],
        started: Callable[[], list[R]] | None = None,
    ) -> list[R]:
        attempt = partial(self._work, batch)
        if len(batch) == 1:
            attempt = partial(until_it_works("Postgres", DatabaseDownError), attempt)
        for each in (started or attempt, attempt):
            try:
                return each()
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

    def _set_aside(self, connection: Connection, message: M, reason: str) -> None:
        save_dead_letters(connection, [dead_letter(message, reason)])
        if isinstance(message, WindowRecord | FeaturesRecord):
            give_up(connection, message.revision, self._model_version)
