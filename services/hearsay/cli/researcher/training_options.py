"""The options and the steps that `hearsay train` and `hearsay evaluate` share."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from hearsay.cli.options import Dates
from hearsay_model.bundle import NetworkSettings, Replies
from hearsay_model.training.plan import Plan
from hearsay_model.training.progress import Progress
from hearsay_shared.datasets.dataset import Dataset
from hearsay_shared.errors import HearsayError
from hearsay_shared.formats.table.columns import Purpose

Paths = Annotated[
    list[Path],
    typer.Argument(
        metavar="PATH",
        help="Labeled texts or threads, as for score. Add RumourEval to teach replies' stance.",
        readable=False,
    ),
]
Traffic = Annotated[
    list[Path] | None,
    typer.Option(metavar="PATH", help="Ordinary posts, on which to set the threshold. Repeatable."),
]
Epochs = Annotated[int | None, typer.Option(min=1, show_default="more for a small data set")]
Layers = Annotated[int, typer.Option(min=0, max=24, help="In each leg.")]
Legs = Annotated[
    list[str] | None,
    typer.Option("--leg", help="Use only this leg. Repeatable.", show_default="all"),
]
EncoderName = Annotated[
    str,
    typer.Option(
        help="Start from this model's encoder, or a sentence transformer's name or folder."
    ),
]
ReplyEncoding = Annotated[Replies, typer.Option(help="How to encode replies.")]
Invented = Annotated[bool, typer.Option(help="Also train on the invented posts on other topics.")]


def plan_of(
    legs: Legs, encoder: str, replies: Replies, layers: int, epochs: Epochs, invented: bool
) -> Plan:
    """Return the plan that these options and the settings ask for."""
    from hearsay.settings import load_settings

    network, settings = NetworkSettings(layers=layers), load_settings()
    plan = Plan(tuple(legs or ()), encoder, replies, network, epochs, invented=invented)
    return replace(plan, device=settings.device, cache=settings.vector_cache)


def read_data(
    paths: Paths, traffic: Traffic, dates: Dates, progress: Progress
) -> tuple[list[Dataset], list[Dataset]]:
    """Return the labeled data sets, and those of ordinary traffic."""
    from hearsay_shared.datasets.reader import read_datasets, require_paths

    require_paths([*paths, *(traffic or ())])
    progress.step("Reading files")
    read = partial(read_datasets, on_record=progress.advance, dates=dates)
    return read(paths, purpose=Purpose.LEARN), read(traffic or [], purpose=Purpose.SCORE)


def check_destination(out: Path, what: str, files: Sequence[str], overwrite: bool) -> None:
    """Raise HearsayError if `out` is taken or cannot be written, before the training starts."""
    if not overwrite and any((out / name).exists() for name in files):
        raise HearsayError(f"{out} already holds {what}; choose another folder, or --overwrite")
    try:
        existing = next(path for path in (out, *out.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise HearsayError(f"cannot write {what} to {out}: {error.strerror}") from error
