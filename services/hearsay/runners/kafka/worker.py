"""One stage as a long-running process."""

from contextlib import closing

from hearsay.messages import FeaturesMessage, WindowMessage
from hearsay.runners.heartbeat import heartbeat
from hearsay.runners.kafka.consumer import consume
from hearsay.runners.kafka.publisher import Publisher
from hearsay.runners.kafka.topics import Topics, open_admin
from hearsay.settings import Settings
from hearsay.stages.features import FeatureWorker
from hearsay.stages.names import Stage
from hearsay.store.database import Database, open_database
from hearsay_model.bundle import Bundle


def run_worker(stage: Stage, settings: Settings) -> None:
    """Run until stopped. A service that is unreachable at start-up raises HearsayError."""
    topics = Topics.of(settings)
    bundle = None if stage is Stage.AGGREGATOR else Bundle.load(settings.model)
    version = bundle.version if bundle else None
    with open_admin(topics):
        pass
    # The heartbeat starts before the slow imports, so that a replay waits for a starting worker.
    with open_database(settings) as database, heartbeat(database, stage, topics.prefix, version):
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
    features.warm_up()
    with closing(Publisher(topics, to=Stage.SCORER)) as publisher:

        def handle(windows: list[WindowMessage]) -> None:
            publisher.publish(features.process(windows))

        consume(topics, database, Stage.FEATURES, WindowMessage, handle)
