"""The command `hearsay worker`, which runs one stage as a service."""

import os
from typing import Annotated

import typer

from hearsay.runtime import logs, metrics
from hearsay.runtime.signals import until_signaled
from hearsay.settings import load_settings
from hearsay.stages.names import Stage


def worker(stage: Annotated[Stage, typer.Argument(metavar="STAGE", help="What to run.")]) -> None:
    """Run one stage until stopped. All but the alerter need Kafka. Start more to share the load."""
    # By default torch's idle threads spin, and starve the other workers on the same machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if stage is Stage.SCORER:  # The network is too small to gain from threads.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    settings = load_settings()
    with until_signaled() as stop, logs.structured(stage=stage), metrics.serving(settings):
        if stage is Stage.ALERTER:  # These imports must come after the variables above are set.
            from hearsay.runners.alerter import run_alerter

            run_alerter(settings, stop)
        else:
            from hearsay.runners.kafka.worker import run_worker

            run_worker(stage, settings, stop)
