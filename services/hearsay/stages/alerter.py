"""Groups alerts into claims, decides on messages, and delivers them from the outbox.

All its state is in Postgres. A message is marked as delivered only after its channel has taken it,
so a crash can repeat one, with the same id, and never loses one.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from hearsay.channels.channel import TIMEOUT_SECONDS, Channel, DeliveryError, open_channels
from hearsay.channels.message import load_message
from hearsay.claims.grouping import Grouper
from hearsay.claims.news import DIGEST_SIZE, ration, review
from hearsay.display.terminal import counted
from hearsay.runtime import metrics
from hearsay.runtime.background import Background
from hearsay.settings import Settings
from hearsay.stages.names import AlertScope, Stage
from hearsay.store.claims import tracking
from hearsay.store.database import Connection, Database
from hearsay.store.feeds.feed_state import report_silences
from hearsay.store.outbox import deliveries, notices
from hearsay.store.outbox.notices import Notice, NoticeKind

log = logging.getLogger(__name__)

BATCH_SIZE = 1_000
_POLL_SECONDS = 0.15
_LAST_DELIVERY_SECONDS = 5
_TIDY_SECONDS = 600


class Alerter:
    def __init__(self, database: Database, settings: Settings, scope: AlertScope) -> None:
        self._database, self._settings, self._scope = database, settings, scope
        self._channels = [] if scope is AlertScope.QUIET else open_channels(settings)
        self._names = [channel.name for channel in self._channels]
        self._grouper = Grouper()
        self._gone: dict[str, str] = {}
        """Each channel whose receiver wants no more messages, with its answer."""

    def plan(self, last: bool = False) -> bool:
        """Take a batch of changed alerts, and fill the outbox. Say whether there were any."""
        found = self._database.run(self._plan, last)
        if self._scope is AlertScope.ALL:  # It is then the main loop of its process.
            metrics.tick()
        return found

    def catch_up(self) -> None:
        while self.plan():
            pass

    def deliver(self, channel: Channel) -> bool:
        """Try one message, and say whether there was one."""
        return self._database.run(self._deliver, channel)

    @contextmanager
    def running(self, stop: threading.Event | None = None) -> Iterator[Background]:
        """Work in the background, with a thread for each channel so that none delays another."""
        with Background(stop) as background:
            background.repeat(self._drop_removed_channels, _TIDY_SECONDS)
            background.repeat(self.plan, _POLL_SECONDS)
            for channel in self._channels:
                background.repeat(partial(self.deliver, channel), _POLL_SECONDS)
            yield background

    def wind_up(self) -> None:
        """End a run, while `running`: send what the budget held, and wait briefly for it all."""
        self.catch_up()
        self.plan(last=True)
        while self.plan(last=True):  # A withdrawn announcement can pass to another thread.
            pass
        moved_at, left = 0.0, -1
        count = partial(deliveries.count_undelivered, channels=self._names, live=self._scope.live)
        while (found := self._database.run(count))[0]:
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

    def _drop_removed_channels(self) -> None:
        if count := self._database.run(deliveries.give_up_others, self._names):
            log.warning("Gave up %s for a channel that is not set", counted(count, "message"))

    def _plan(self, connection: Connection, last: bool) -> bool:
        tracking.lock_claims(connection)
        notifying = self._scope is not AlertScope.QUIET
        changes = tracking.load_changes(connection, self._scope.live, notifying, BATCH_SIZE)
        if changed := set(changes.values()):
            with metrics.working(Stage.ALERTER):
                changed -= self._grouper.group(connection, changed)
            tracking.clear_changes(connection, [key for key in changes if changes[key] in changed])
            metrics.add(Stage.ALERTER, metrics.Sample(len(changed)))
        if not notifying:
            return bool(changed)
        if changed:
            claim_ids = tracking.claims_of(connection, changed)
            for claim_id in tracking.notifying_among(connection, claim_ids):
                self._review(connection, claim_id)
        if True in self._scope.live:
            report_silences(connection, self._settings.silence_seconds)
        for live in self._scope.live:
            self._release(connection, live, last)
        return bool(changed)

    def _review(self, connection: Connection, claim_id: int) -> None:
        claim, alerts = tracking.load_claim(connection, claim_id)
        called_for, size = review(claim, alerts, self._settings.min_reach)
        for notice in called_for:
            notices.add_notice(connection, notice)
        if size != claim.announced_size:
            tracking.set_announced_size(connection, claim_id, size)

    def _release(self, connection: Connection, live: bool, last: bool) -> None:
        room = max(self._settings.hourly_budget - notices.spent_this_hour(connection, live), 0)
        most_held = None if last else room * DIGEST_SIZE
        if waiting := notices.load_waiting(connection, live, most_held):
            if room or last:  # Messages are judged again as they leave.
                notices.withdraw_stale(connection, live)
                waiting = notices.load_waiting(connection, live, most_held)
            singly, digests, held = ration(waiting, room, last)
            singly += [notices.add_digest(connection, live, each) for each in digests]
            notices.release(connection, singly, self._names)
            notices.hold(connection, held)

    def _deliver(self, connection: Connection, channel: Channel) -> bool:
        notice_id = deliveries.take_delivery(connection, channel.name, self._scope.live)
        if notice_id is None:
            return False
        if channel.name in self._gone:
            deliveries.give_up(connection, channel.name, self._gone[channel.name])
            return True
        try:
            if message := load_message(connection, notice_id, self._settings.public_url):
                channel.send(message)
        except DeliveryError as error:
            metrics.DELIVERIES.labels(channel.name, "failed").inc()
            if error.gone:
                self._close(connection, channel, str(error))
                return True
            log.warning("The %s channel failed, and will be tried again: %s", channel.name, error)
            deliveries.mark_failed(connection, notice_id, channel.name, str(error))
            if error.retry_after:
                deliveries.postpone_channel(connection, channel.name, error.retry_after)
        else:
            metrics.DELIVERIES.labels(channel.name, "delivered").inc()
            deliveries.mark_delivered(connection, notice_id, channel.name)
        return True

    def _close(self, connection: Connection, channel: Channel, cause: str) -> None:
        """Send nothing more to a channel, and say so on the others."""
        detail = (
            f"The {channel.name} channel answered {cause}, so Hearsay drops its messages. "
            "Set another address, and restart."
        )
        log.warning("%s", detail)
        self._gone[channel.name] = cause
        deliveries.give_up(connection, channel.name, cause)
        notices.add_notice(
            connection, Notice(NoticeKind.SOURCE, self._scope.live[-1], detail=detail)
        )
