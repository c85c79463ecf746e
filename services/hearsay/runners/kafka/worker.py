"""One stage as a long-running process."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager

from hearsay.messages import FeaturesMessage, WindowMessage
from hearsay.runners.kafka.consumer import consume
from hearsay.runners.kafka.publisher import Publisher
from hearsay.runners.kafka.topics import Topics, open_admin
from hearsay.settings import Settings
from hearsay.stages.features import FeatureWorker
from hearsay.stages.names import Stage
from hearsay.store.database import Database, open_database
from hearsay.store.workers import Worker, record_heartbeat, remove_worker
from hearsay_model.bundle import Bundle

_HEARTBEAT_SECONDS = 2


def run_worker(stage: Stage, settings: Settings) -> None:
    """Run until stopped. A service that is unreachable at start-up raises HearsayError."""
    topics = Topics.of(settings)
    bundle = None if stage is Stage.AGGREGATOR else Bundle.load(settings.model)
    worker = Worker(uuid.uuid4().hex, stage, topics.prefix, bundle.version if bundle else None)
    with open_admin(topics):
        pass
    # The heartbeat starts before the slow imports, so that a replay waits for a starting worker.
    with open_database(settings) as database, _heartbeat(database, worker):
        if bundle is None:
            from hearsay.runners.kafka.faust_app import run_aggregator

            run_aggregator(topics, database)
        elif stage is Stage.FEATURES:
            _run_features(topics, database, FeatureWorker(bundle, settings.device))
        else:
            from hearsay.stages.scorer import Scorer

            scorer = Scorer(database, bundle, settings.device)
            consume(topics, database, stage, FeaturesMessage, scorer.process)


def _run_features(topics: Topics, database: Database, features: FeatureWorker) -> None:
    features.load()
    with closing(Publisher(topics, to=Stage.SCORER)) as publisher:

        def handle(windows: list[WindowMessage]) -> None:
            publisher.publish(features.process(windows))

        consume(topics, database, Stage.FEATURES, WindowMessage, handle)


@contextmanager
def _heartbeat(database: Database, worker: Worker) -> Iterator[None]:
    stopped = threading.Event()

    def beat() -> None:
        while not stopped.wait(_HEARTBEAT_SECONDS):
            database.run(record_heartbeat, worker)
        database.run(remove_worker, worker)

    database.run(record_heartbeat, worker)
    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(_HEARTBEAT_SECONDS)  # An outage of the database must not hold up the exit.
