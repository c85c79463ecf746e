"""The parts of Faust that its settings cannot change."""

import logging
import signal
import threading
from collections import defaultdict
from itertools import takewhile
from typing import Any

import faust
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

_POLL_SECONDS = 0.1
_JOINING_SECONDS = 5
_FAUST_LOG = logging.getLogger("faust")
"""A subclass would otherwise log as Hearsay, and so fill the log with Faust's every step."""


class _CommittedThread(driver.AIOKafkaConsumerThread):
    logger = _FAUST_LOG

    def _create_worker_consumer(self, transport: Any) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"
        return consumer


class CommittedConsumer(driver.Consumer):
    """A consumer that skips aborted records. Faust's does so only in a mode that can hang."""

    logger = _FAUST_LOG

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._fetched: defaultdict[TP, set[int]] = defaultdict(set)

    def _new_consumer_thread(self) -> driver.AIOKafkaConsumerThread:
        return _CommittedThread(self, loop=self.loop, beacon=self.beacon)

    def _to_message(self, tp: TP, record: Any) -> ConsumerMessage:
        self._fetched[tp].add(record.offset)
        return super()._to_message(tp, record)

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """Keep no record of the offsets that were skipped, since `_new_offset` needs none."""

    def _new_offset(self, tp: TP) -> int | None:
        """Commit up to the first record that was fetched and is not yet acknowledged.

        Faust's own rule wants an unbroken run of offsets, and can wait for ever at a marker.
        """
        committed, acknowledged = self._committed_offset[tp] or 0, self._acked_index[tp]
        fetched = self._fetched[tp] = {each for each in self._fetched[tp] if each >= committed}
        acknowledged &= fetched
        self._acked[tp].clear()
        done = list(takewhile(acknowledged.__contains__, sorted(fetched)))
        return done[-1] + 1 if done else None


class StoppableWorker(faust.Worker):
    """A Faust worker that ends when an event is set, and leaves the signals to its process."""

    logger = _FAUST_LOG

    def run_until(self, stop: threading.Event) -> None:
        """Run until stopped, or raise the error with which the application crashed."""
        tables: Any = self.app.tables

        def poll(patience: float) -> None:
            # A stop while Faust joins its group cuts a request short. That logs false errors, and
            # keeps the partitions from the next worker until the session has timed out.
            joined = tables.recovery.completed.is_set() and not self.app.rebalancing
            if stop.is_set() and (joined or patience <= 0):
                self._schedule_shutdown(signal.SIGTERM)
            else:
                self.loop.call_later(_POLL_SECONDS, poll, patience - _POLL_SECONDS * stop.is_set())

        self.spinner = None
        self.loop.call_soon(poll, _JOINING_SECONDS)
        try:
            self.execute_from_commandline()
        except SystemExit as end:
            if end.code:
                raise

    def install_signal_handlers(self) -> None:
        pass
