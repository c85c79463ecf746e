"""How a worker keeps up with a topic that an operator makes again or gives more partitions."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from kafka import KafkaAdminClient, OffsetSpec
from kafka.errors import KafkaError, NoError

from hearsay.runners.kafka.topics import Layout, Topics, layouts_of
from hearsay.runtime.background import Background
from hearsay.stages.names import Stage
from hearsay.store.database import Database
from hearsay.store.operations.topics import is_recreated, save_topic_id

log = logging.getLogger(__name__)

_CHECK_SECONDS = 1
_WARN_SECONDS = 30


def follow(
    admin: KafkaAdminClient,
    topics: Topics,
    database: Database,
    stage: Stage,
    read: Callable[[threading.Event], None],
    stop: threading.Event,
) -> None:
    """Run `read` until stopped, and start it anew whenever the stage's topic changes.

    `read` must return soon after its event is set. A client that went on would keep its place
    in the old topic, and so skip the new one's first records.
    """
    topic, warned_at = topics.read_by(stage), time.monotonic()

    def notice_change(layout: Layout, interrupt: threading.Event) -> None:
        with suppress(KafkaError):  # The reader reports an outage.
            if not interrupt.is_set() and layouts_of(admin, [topic]).get(topic) != layout:
                log.warning(
                    "The topic %s has changed, so the %s worker joins it anew", topic, stage
                )
                interrupt.set()

    def relay(interrupt: threading.Event) -> None:
        if stop.is_set():
            interrupt.set()

    while not stop.is_set():
        if layout := _prepare(admin, topic, topics.group(stage), database):
            with Background(interrupt := threading.Event()) as background:
                background.repeat(partial(notice_change, layout, interrupt), _CHECK_SECONDS)
                background.repeat(partial(relay, interrupt), 0.1)
                read(interrupt)
        elif not stop.wait(_CHECK_SECONDS / 4) and time.monotonic() > warned_at + _WARN_SECONDS:
            warned_at = time.monotonic()
            log.warning("Waiting for the topic %s to exist, and its old readers to leave", topic)


def _prepare(admin: KafkaAdminClient, topic: str, group: str, database: Database) -> Layout | None:
    """Return the topic's layout, or None if it cannot be read yet.

    Offsets that were committed for a deleted topic can land on its successor, so that one is read
    from its start. Kafka allows the reset only once all of the stage's workers have left the group.
    """
    with suppress(KafkaError):
        if (layout := layouts_of(admin, [topic]).get(topic)) is None:
            return None
        if database.run(is_recreated, topic, layout.topic_id):
            starts = dict.fromkeys(layout.partitions, OffsetSpec.EARLIEST)
            answers = admin.reset_group_offsets(group, starts).values()
            if any(each["error"] is not NoError for each in answers):
                return None
            database.run(save_topic_id, topic, layout.topic_id)
        return layout
    return None
