"""What a feed does when its service fails: it tries again, and it warns."""

import logging
from collections.abc import Callable
from datetime import UTC, date, datetime

import tenacity

from hearsay.feeds.feed import FeedBuffer
from hearsay.runtime.http_client import RequestError
from hearsay.store.database import Database
from hearsay.store.feeds.feed_state import send_status

log = logging.getLogger(__name__)


def keep_trying(
    attempt: Callable[[FeedBuffer], object], buffer: FeedBuffer, wait: tenacity.wait.wait_base
) -> object:
    """Call `attempt` until it raises no RequestError. A stop ends the wait and the attempts."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(RequestError),
        wait=wait,
        sleep=tenacity.sleep_using_event(buffer.stopped),
    )
    return retrying(lambda: None if buffer.stopped.is_set() else attempt(buffer))


class DailyWarnings:
    """Warnings that are always logged, and sent to the channels once a UTC day for each cause."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._sent: set[tuple[date, str]] = set()

    def warn(self, text: str, cause: str) -> None:
        log.warning("%s", text)
        if (key := (datetime.now(UTC).date(), cause)) not in self._sent:
            self._sent.add(key)
            self._database.run(send_status, text)
