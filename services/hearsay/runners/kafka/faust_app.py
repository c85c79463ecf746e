"""The aggregator as a Faust application. Its state is in Postgres, so it has no table."""

import asyncio
import logging
import tempfile
import threading
from typing import Any

import faust
import faust.auth
import mode
from aiokafka.errors import KafkaError
from faust.exceptions import NotReady, ProducerSendError
from faust.types import EventT

from hearsay.records import ChangeRecord, WindowRecord, encode
from hearsay.runners.kafka.consumer import decode_records, size_of_record
from hearsay.runners.kafka.faust_parts import CommittedConsumer, StoppableWorker
from hearsay.runners.kafka.security import Security
from hearsay.runners.kafka.topics import METADATA_SECONDS, SEND_SECONDS, SESSION_SECONDS, Topics
from hearsay.runtime import metrics
from hearsay.stages.aggregator import SWEEP_SECONDS, Aggregator
from hearsay.stages.names import Stage
from hearsay.store.database import Database
from hearsay_shared.errors import first_line
from hearsay_shared.resources.batches import MAX_BATCH_SIZE

log = logging.getLogger(__name__)

BATCH_SIZE = 2_000
_GATHER_SECONDS = 0.05
_BUFFERED_RECORDS = 500
"""Faust bounds its own buffer by count alone, and a record can have a megabyte."""


def run_aggregator(topics: Topics, database: Database, stop: threading.Event) -> None:
    """Run until stopped. Any failure ends the process, and loses nothing."""
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    with tempfile.TemporaryDirectory(prefix="hearsay-faust-") as unused_state:
        app = build_app(topics, database, unused_state)
        # Not the `faust worker` command, which opens a web server on every interface.
        worker = StoppableWorker(
            app, loop=loop, quiet=True, override_logging=False, redirect_stdouts=False
        )
        log.info("The aggregator is reading %s", topics.read_by(Stage.AGGREGATOR))
        worker.run_until(stop)


def _credentials(security: Security) -> faust.auth.Credentials | None:
    if not security.username:
        return faust.SSLCredentials(security.tls) if security.tls else None
    return faust.SASLCredentials(
        username=security.username,
        password=security.password,
        mechanism=security.mechanism,
        ssl_context=security.tls,
    )


def build_app(topics: Topics, database: Database, data_folder: str) -> faust.App:
    app = faust.App(
        topics.group(Stage.AGGREGATOR),
        broker=[f"kafka://{broker}" for broker in topics.brokers],
        broker_credentials=_credentials(topics.security),
        datadir=data_folder,
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,
        consumer_auto_offset_reset="earliest",
        broker_session_timeout=SESSION_SECONDS,
        broker_commit_interval=0.2,
        broker_max_poll_records=BATCH_SIZE,
        producer_max_batch_size=512 * 1024,
        producer_request_timeout=SEND_SECONDS,
        producer_metadata_max_age_ms=METADATA_SECONDS * 1000,
        stream_buffer_maxsize=_BUFFERED_RECORDS,
    )
    app.transport.Consumer = CommittedConsumer  # type: ignore[misc]
    # Left to decode JSON itself, Faust would crash on a bad record at every restart.
    posts = app.topic(
        topics.read_by(Stage.AGGREGATOR), key_serializer="raw", value_serializer="raw"
    )
    aggregator = Aggregator(database)
    batch: list[EventT[Any]] = []
    batch_size, one_at_a_time = 0, asyncio.Lock()

    # Faust acknowledges an event even if its agent raises, with take() too. So events are
    # acknowledged by hand once their batch is done, and a failure crashes the worker.
    @app.agent(posts, supervisor_strategy=mode.CrashingSupervisor)
    async def receive(stream: Any) -> None:
        nonlocal batch_size
        async for event in stream.noack().events():
            batch.append(event)
            batch_size += size_of_record(event.message)
            if len(batch) >= BATCH_SIZE or batch_size > MAX_BATCH_SIZE:
                await aggregate()

    def process(events: list[EventT[Any]]) -> list[WindowRecord]:
        records = (event.message for event in events)
        stage = Stage.AGGREGATOR
        return aggregator.process(decode_records(database, stage, records, ChangeRecord))

    async def publish(windows: list[WindowRecord]) -> None:
        """Send the windows and await each receipt, since Faust only logs a send that fails."""
        topic = topics.read_by(Stage.FEATURES)
        while True:
            try:
                receipts = [
                    await app.producer.send(
                        topic, each.thread_id.encode(), encode(each), None, None, None
                    )
                    for each in windows
                ]
                await asyncio.gather(*receipts)
                return
            except NotReady:  # A stop ends the producer just before it cancels this task.
                await asyncio.sleep(_GATHER_SECONDS)
            except (KafkaError, ProducerSendError) as error:
                if not getattr(error.__cause__ or error, "retriable", False):
                    raise
                log.warning("Kafka failed, trying again: %s", first_line(error))
                await asyncio.sleep(1)

    async def aggregate() -> None:
        nonlocal batch, batch_size
        async with one_at_a_time:
            events, batch, batch_size = batch, [], 0
            await publish(await asyncio.to_thread(process, events))
            for event in events:
                event.ack()

    async def aggregate_the_rest() -> None:
        while True:
            await asyncio.sleep(_GATHER_SECONDS)
            if batch:
                await aggregate()

    async def sweep() -> None:
        await asyncio.to_thread(aggregator.start)
        while True:
            await publish(await asyncio.to_thread(aggregator.sweep))
            metrics.tick()
            await asyncio.sleep(SWEEP_SECONDS)

    app.task(aggregate_the_rest)
    app.task(sweep)
    return app
