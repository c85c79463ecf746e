"""The commands `hearsay replay` and `hearsay demo`, which stream stored posts through the stages.

Both put off their slow imports until the embedded model has started to load beside them.
"""

import math
from pathlib import Path
from typing import Annotated

import typer

from hearsay.cli.options import Dates
from hearsay.cli.progress import Progress
from hearsay.runners.embedded.forkserver import start_loading
from hearsay.settings import Settings, load_settings
from hearsay_shared.datasets.dataset import Dataset
from hearsay_shared.datasets.reader import read_dataset, require_paths
from hearsay_shared.errors import HearsayError


def replay(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH",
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
    if speed is not None and not (math.isfinite(speed) and speed > 0):
        raise HearsayError("--speed must be a number above 0")
    require_paths(paths)
    settings = _start_model()
    from hearsay.cli.analyst.summary import print_summary, run_replay
    from hearsay.runners.runner import Runner
    from hearsay.store.database import open_database

    def read(progress: Progress, runner: Runner) -> Dataset:
        progress.step("Reading files")
        if event is None:
            return read_dataset(paths, progress.advance, dates, runner.expect)
        return read_dataset(paths, progress.advance, dates).only(event)

    with open_database(settings) as database:
        print_summary(run_replay(settings, database, read, speed, notify))


def demo() -> None:
    """Replay a small invented story, and explain its top alert."""
    settings = _start_model()
    from hearsay.cli.analyst.report import print_report
    from hearsay.cli.analyst.summary import print_summary, run_replay
    from hearsay.feeds.demo import read_demo
    from hearsay.store.database import open_database
    from hearsay.store.scores.explanations import load_explanation

    with open_database(settings) as database:
        summary = run_replay(settings, database, lambda *_: read_demo())
        print("An invented story: a blast in a harbor town. No post or account in it is real.\n")
        print_summary(summary)
        print()
        print_report(database.run(load_explanation, summary.top.thread_id))


def _start_model() -> Settings:
    """Return the settings, and start loading the model unless Kafka's workers will score."""
    if not (settings := load_settings()).kafka:
        start_loading()
    return settings
