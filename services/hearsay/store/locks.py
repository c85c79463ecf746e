"""Named locks in Postgres, each of which a command holds for as long as it runs."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from sqlalchemy import Connection, text

from hearsay.runtime.background import Background
from hearsay.store.database import Database, DatabaseDownError, noticing_outages, outlasting_outages
from hearsay_shared.errors import HearsayError

_CHECK_SECONDS = 0.5
_KEY = "(hashtext('hearsay source'), hashtext(:name))"
_EXCLUSIVE = text(f"SELECT pg_try_advisory_lock{_KEY}")
_SHARED = text(f"SELECT true FROM pg_advisory_lock_shared{_KEY}")
_IS_FREE = text(f"SELECT pg_try_advisory_xact_lock{_KEY}")


@contextmanager
def holding_lock(
    database: Database, name: str, refusal: str | None = None, stop: threading.Event | None = None
) -> Iterator[None]:
    """Hold the lock, and take it again whenever Postgres drops the connection that has it.

    Without a `refusal` the lock is shared. With one it is exclusive, and a second command raises
    the refusal as a HearsayError. The holder sets `stop` and raises it too, if it loses the lock
    to another command while it reconnects.
    """

    def take() -> Connection:
        held.close()
        with noticing_outages():
            connection = held.enter_context(database.engine.connect())
            connection.detach()  # The lock must end with the connection, and not go to the pool.
            if not connection.scalar(_EXCLUSIVE if refusal else _SHARED, {"name": name}):
                raise HearsayError(refusal)
            connection.commit()
            return connection

    def keep(connection: Connection) -> None:
        while not background.stopped.wait(_CHECK_SECONDS):
            try:
                with noticing_outages(), connection.begin():
                    connection.execute(text("SELECT"))
            except DatabaseDownError:
                connection = outlasting_outages(take)

    with ExitStack() as held, Background(stop) as background:
        first = outlasting_outages(take)
        background.start(lambda: keep(first))
        yield


def is_free(connection: Connection, name: str) -> bool:
    """Say whether no command holds the lock. None can take it until this transaction ends."""
    return bool(connection.scalar(_IS_FREE, {"name": name}))
