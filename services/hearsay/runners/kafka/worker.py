"""A worker is a process that runs one stage on its topic."""

import threading
from contextlib import closing
from functools import partial

from kafka.errors import KafkaError

from hearsay.records import FeaturesRecord, WindowRecord
from hearsay.runners.kafka.consumer import consume
from hearsay.runners.kafka.following import follow
from hearsay.runners.kafka.offsets import Offsets
from hearsay.runners.kafka.publisher import Publisher
from hearsay.runners.kafka.topics import Topics, open_admin
from hearsay.runners.monitoring import heartbeat, sampling
from hearsay.settings import Settings
from hearsay.stages.dead_letters import Splitter
from hearsay.stages.names import Stage
from hearsay.store.database import Database, open_database
from hearsay_model.bundle import Bundle


def run_worker(stage: Stage, settings: Settings, stop: threading.Event) -> None:
    """Run until stopped. A service that is unreachable at start-up raises HearsayError."""
    topics = Topics.of(settings)
    bundle = None if stage is Stage.AGGREGATOR else Bundle.load(settings.model)
    # The heartbeat starts before the slow imports, so that a replay waits for a starting worker.
    with (
        open_admin(topics) as admin,
        open_database(settings) as database,
        heartbeat(database, stop, stage, topics.prefix, bundle.version if bundle else None),
        sampling(database, stop, partial(_lags, Offsets(admin, topics))),
    ):
        if bundle is None:
            from hearsay.runners.kafka.faust_app import run_aggregator

            read = partial(run_aggregator, topics, database)
        elif stage is Stage.FEATURES:
            from hearsay.stages.features import FeatureWorker

            features = FeatureWorker(bundle, settings.device)
            splitter = Splitter(database, features.process, bundle.version)
            read = partial(_run_features, topics, database, splitter)
        else:
            from hearsay.stages.scorer import Scorer

            scorer = Scorer(database, bundle, settings.device)
            handle = Splitter(database, scorer.process, bundle.version).run
            read = partial(consume, topics, database, stage, FeaturesRecord, handle)
        follow(admin, topics, database, stage, read, stop)


def _run_features(
    topics: Topics,
    database: Database,
    features: Splitter[WindowRecord, FeaturesRecord],
    stop: threading.Event,
) -> None:
    with closing(Publisher(topics, to=Stage.SCORER)) as publisher:

        def handle(windows: list[WindowRecord]) -> None:
            publisher.publish(features.run(windows))

        consume(topics, database, Stage.FEATURES, WindowRecord, handle, stop)


def _lags(offsets: Offsets) -> dict[Stage, int]:
    try:
        return offsets.lags()
    except KafkaError:  # The worker's own loop reports the outage.
        return {}
