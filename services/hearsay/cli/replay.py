"""`hearsay replay`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from hearsay_shared.errors import HearsayError


def replay(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="PHEME or RumourEval, as an archive or a folder, or a folder within it.",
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
) -> None:
    """Stream a data set through the pipeline, in posting order."""
    from hearsay.cli.progress import Progress
    from hearsay.cli.streaming import stream
    from hearsay.cli.summary import print_summary
    from hearsay.settings import load_settings
    from hearsay.store.database import open_database
    from hearsay_shared.datasets.dataset import Dataset
    from hearsay_shared.datasets.reader import read_dataset, require_paths

    if speed is not None and not (math.isfinite(speed) and speed > 0):
        raise HearsayError("--speed must be a number above 0")
    require_paths(paths)

    def read(progress: Progress) -> Dataset:
        progress.step("Reading files")
        dataset = read_dataset(paths, progress.advance)
        return dataset if event is None else dataset.only(event)

    settings = load_settings()
    with open_database(settings) as database:
        print_summary(stream(settings, database, read, speed))
