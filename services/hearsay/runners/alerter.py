"""The alerter runs the tracker and the notifier. It needs Postgres, and no Kafka."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from hearsay.channels.channel import TIMEOUT_SECONDS
from hearsay.display.terminal import counted
from hearsay.runners.monitoring import heartbeat, sampling
from hearsay.runtime import metrics
from hearsay.runtime.background import Background
from hearsay.settings import Settings
from hearsay.stages.names import AlertScope, Stage
from hearsay.stages.notifier import Notifier
from hearsay.stages.tracker import Tracker
from hearsay.store.database import Database, open_database

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.15
_LAST_DELIVERY_SECONDS = 5
_TIDY_SECONDS = 600


class Alerter:
    """The loops that drive the last two stages, in a worker or inside an embedded run."""

    def __init__(self, database: Database, settings: Settings, scope: AlertScope) -> None:
        self._scope = scope
        self._tracker = Tracker(database, settings, scope)
        self.notifier = Notifier(database, settings, scope)

    def catch_up(self, closing: bool = False) -> None:
        """Run both stages until no changed alert is left."""
        while self._step(closing):
            pass

    @contextmanager
    def running(self, stop: threading.Event | None = None) -> Iterator[Background]:
        """Work in the background, with a thread for each channel so that none delays another."""
        with Background(stop) as background:
            background.repeat(self.notifier.drop_removed_channels, _TIDY_SECONDS)
            background.repeat(self._step, _POLL_SECONDS)
            for channel in self.notifier.channels:
                background.repeat(partial(self.notifier.deliver, channel), _POLL_SECONDS)
            yield background

    def wind_up(self) -> None:
        """End a run, while `running`: send what the budget held, and wait briefly for it all."""
        self.catch_up()
        self.notifier.process(closing=True)
        self.catch_up(closing=True)  # A withdrawn announcement can pass to another thread.
        moved_at, left = 0.0, -1
        while (found := self.notifier.count_undelivered())[0]:
            waiting, failed = found
            patience = _LAST_DELIVERY_SECONDS if failed else TIMEOUT_SECONDS
            if waiting != left:
                moved_at, left = time.monotonic(), waiting
            elif time.monotonic() > moved_at + patience:
                log.warning(
                    "The outbox still holds %s; `hearsay worker alerter` goes on trying",
                    counted(waiting, "message"),
                )
                return
            time.sleep(_POLL_SECONDS)

    def _step(self, closing: bool = False) -> bool:
        changed = self._tracker.process()
        self.notifier.process(closing)
        if self._scope is AlertScope.ALL:  # This is then the main loop of its process.
            metrics.tick()
        return bool(changed)


def run_alerter(settings: Settings, stop: threading.Event) -> None:
    """Run as a worker until stopped. Further workers take turns, and so stand in for each other."""
    with open_database(settings) as database, sampling(database, stop):
        alerter = Alerter(database, settings, AlertScope.ALL)
        with heartbeat(database, stop, Stage.ALERTER, settings.topic_prefix), alerter.running(stop):
            log.info("The alerter is reading alerts from Postgres")
            while not stop.wait(0.2):
                pass
