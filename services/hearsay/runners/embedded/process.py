"""The code of a scoring process, which runs a feature worker and a scorer on a share of threads.

The command imports this too, so the stages, which need torch, are imported only when they load.
"""

import logging
import os
import threading
from contextlib import ExitStack, suppress
from functools import cache
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

import msgspec

from hearsay.records import WindowRecord
from hearsay.runtime import LOG_FORMAT, metrics
from hearsay.runtime.outages import until_it_works
from hearsay.settings import Settings
from hearsay.stages.dead_letters import Splitter
from hearsay.store.database import open_database
from hearsay_model.bundle import Bundle
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post
from hearsay_shared.scores import FlatScore

if TYPE_CHECKING:
    from hearsay.stages.features import FeatureWorker

_setup: tuple[Settings, Bundle]
_held = ExitStack()


def start(lifeline: Connection, settings: Settings, bundle: Bundle, env: dict[str, str]) -> None:
    """Set the process up. It ends as soon as the command closes `lifeline`, or dies."""
    global _setup
    _setup = settings, bundle
    os.environ.update(env)
    logging.basicConfig(format=LOG_FORMAT)
    threading.Thread(target=lambda: lifeline.poll(None) and os._exit(0), daemon=True).start()


def warm_cache(sources: list[Post]) -> dict[str, metrics.Sample]:
    """Load the stages, and measure sources ahead of their windows. Return the work's metrics."""
    features, _ = _stages()
    with suppress(Exception):  # The fault is met again when the source's window comes.
        features.warm_cache(sources)
    return metrics.take_samples()


def score(packed_windows: bytes) -> dict[str, metrics.Sample]:
    """Score the windows and store the scores. Return the work's metrics."""
    _, both = _stages()
    both.run(msgspec.msgpack.decode(packed_windows, type=list[WindowRecord]))
    return metrics.take_samples()


@cache
def _stages() -> tuple["FeatureWorker", Splitter[WindowRecord, FlatScore]]:
    from hearsay.stages.features import FeatureWorker
    from hearsay.stages.scorer import Scorer

    settings, bundle = _setup
    # The command has opened this database already, so a failure here is an outage.
    patiently = until_it_works("Postgres", HearsayError)
    database = patiently(lambda: _held.enter_context(open_database(settings)))
    scorer = Scorer(database, bundle, settings.device)
    features = FeatureWorker(bundle, settings.device)
    return features, Splitter(
        database, lambda batch: scorer.process(features.process(batch)), bundle.version
    )
