"""The notifier decides who is told of the tracker's news and when, and delivers the messages.

A message is marked as delivered only after its channel has taken it, so a crash can repeat one,
with the same id, and never loses one.
"""

import logging
from http import HTTPStatus

from hearsay.channels import open_channels
from hearsay.channels.budget import DIGEST_SIZE, fit_budget
from hearsay.channels.channel import Channel
from hearsay.channels.message import load_message
from hearsay.display.terminal import counted
from hearsay.runtime import metrics
from hearsay.runtime.http_client import RequestError
from hearsay.settings import Settings
from hearsay.stages.names import AlertScope
from hearsay.store.claims.tracking import lock_claims
from hearsay.store.database import Connection, Database
from hearsay.store.feeds.feed_state import report_silences
from hearsay.store.outbox import deliveries, notices
from hearsay_shared.notices import Notice, NoticeKind

log = logging.getLogger(__name__)


class Notifier:
    """The stage from notices to messages. Its state is the outbox, in Postgres."""

    def __init__(self, database: Database, settings: Settings, scope: AlertScope) -> None:
        self._database, self._settings, self._scope = database, settings, scope
        self.channels = open_channels(settings)
        self._names = [channel.name for channel in self.channels]
        self._gone: dict[str, str] = {}
        """Each channel whose receiver wants no more messages, with its answer."""

    def process(self, closing: bool = False) -> None:
        """Release to the channels what the budget allows, or everything if the run is closing."""
        self._database.run(self._release, closing)

    def deliver(self, channel: Channel) -> bool:
        """Try to send one released message, and say whether there was one."""
        return self._database.run(self._deliver, channel)

    def count_undelivered(self) -> tuple[int, bool]:
        """Return how many released messages wait, and whether an attempt at any has failed."""
        return self._database.run(
            deliveries.count_undelivered, self._names, self._scope.live_values
        )

    def drop_removed_channels(self) -> None:
        if count := self._database.run(deliveries.give_up_others, self._names):
            log.warning("Gave up %s for a channel that is not set", counted(count, "message"))

    def _release(self, connection: Connection, closing: bool) -> None:
        lock_claims(connection)
        if True in self._scope.live_values:
            report_silences(connection, self._settings.silence_seconds)
        for live in self._scope.live_values:
            room = max(self._settings.hourly_budget - notices.spent_this_hour(connection, live), 0)
            most_held = None if closing else room * DIGEST_SIZE
            waiting = notices.load_waiting(connection, live, most_held)
            if waiting and (room or closing):  # Notices are checked again as they leave.
                notices.withdraw_stale(connection, live)
                waiting = notices.load_waiting(connection, live, most_held)
            singly, digests, held = fit_budget(waiting, room, closing)
            singly += [notices.add_digest(connection, live, each) for each in digests]
            notices.release(connection, singly, self._names)
            notices.hold(connection, held)

    def _deliver(self, connection: Connection, channel: Channel) -> bool:
        notice_id = deliveries.take_delivery(connection, channel.name, self._scope.live_values)
        if notice_id is None:
            return False
        if channel.name in self._gone:
            deliveries.give_up(connection, channel.name, self._gone[channel.name])
            return True
        try:
            if message := load_message(connection, notice_id, self._settings.public_url):
                channel.send(message)
        except RequestError as error:
            metrics.DELIVERIES.labels(channel.name, "failed").inc()
            if error.status == HTTPStatus.GONE:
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
        notice = Notice(NoticeKind.STATUS, self._scope.live_values[-1], detail=detail)
        notices.add_notice(connection, notice)
