"""The alerter as a long-running process. It needs Postgres, and no Kafka."""

import logging
import threading

from hearsay.runners.heartbeat import heartbeat
from hearsay.runners.sampling import sampling
from hearsay.settings import Settings
from hearsay.stages.alerter import Alerter
from hearsay.stages.names import AlertScope, Stage
from hearsay.store.database import open_database

log = logging.getLogger(__name__)


def run_alerter(settings: Settings, stop: threading.Event) -> None:
    """Run until stopped. Further copies take turns, and so stand in for each other."""
    with open_database(settings) as database, sampling(database, stop):
        alerter = Alerter(database, settings, AlertScope.ALL)
        with heartbeat(database, stop, Stage.ALERTER, settings.topic_prefix), alerter.running(stop):
            log.info("The alerter is reading alerts from Postgres")
            while not stop.wait(0.2):
                pass
