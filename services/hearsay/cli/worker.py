"""`hearsay worker`."""

import logging
import os
from typing import Annotated

import typer

from hearsay.stages.names import Stage


def worker(stage: Annotated[Stage, typer.Argument(help="The stage to run.")]) -> None:
    """Run one stage on Kafka until it is stopped. Start more copies to share the load."""
    # By default torch's idle threads spin, and starve the other workers on the same machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from hearsay.runners.kafka.worker import run_worker
    from hearsay.settings import load_settings

    logging.getLogger("hearsay").setLevel(logging.INFO)
    run_worker(stage, load_settings())
