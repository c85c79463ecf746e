"""`hearsay replay`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from hearsay.cli.options import Dates
from hearsay.cli.startup import settings_for_scoring
from hearsay_shared.errors import HearsayError


def replay(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="A file of posts (X, Jetstream, JSON Lines or CSV), - for standard input, "
            "or PHEME or RumourEval as an archive or a folder.",
            readable=False,
        ),
    ],
    event: Annotated[
        str | None, typer.Option(metavar="NAME", help="Replay only this event.")
    ] = None,
    speed: Annotated[
        float | None,
        typer.Option(metavar="N", help="N times the original pace.", show_default="full speed"),
    ] = None,
    dates: Dates = None,
    notify: Annotated[
        bool, typer.Option("--notify", help="Send messages to the alert channels, as if live.")
    ] = False,
) -> None:
    """Stream posts through the pipeline, in posting order."""
    from hearsay_shared.datasets.reader import read_dataset, require_paths

    if speed is not None and not (math.isfinite(speed) and speed > 0):
        raise HearsayError("--speed must be a number above 0")
    require_paths(paths)
    settings = settings_for_scoring()

    from hearsay.cli.analyst.streaming import stream
    from hearsay.cli.analyst.summary import print_summary
    from hearsay.cli.progress import Progress
    from hearsay.runners.runner import Runner
    from hearsay.store.database import open_database
    from hearsay_shared.datasets.dataset import Dataset

    def read(progress: Progress, runner: Runner) -> Dataset:
        progress.step("Reading files")
        if event is None:
            return read_dataset(paths, progress.advance, dates, runner.expect)
        return read_dataset(paths, progress.advance, dates).only(event)

    with open_database(settings) as database:
        print_summary(stream(settings, database, read, speed, notify))
