"""`hearsay train`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from hearsay.cli.terminal import counted, printable
from hearsay_model.bundle import (
    SETTINGS_FILE,
    WEIGHTS_FILE,
    EncoderSettings,
    NetworkSettings,
    Replies,
)
from hearsay_shared.errors import HearsayError

_ENCODER, _NETWORK = EncoderSettings(), NetworkSettings()


def train(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Labeled threads, as for replay.", readable=False),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the model.")],
    hold_out: Annotated[
        list[str] | None,
        typer.Option(metavar="EVENT", help="Leave out this event, to test on it. Repeatable."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    epochs: Annotated[
        int | None, typer.Option(min=1, show_default="3, or more for a small data set")
    ] = None,
    layers: Annotated[int, typer.Option(min=0, max=24, help="In each leg.")] = _NETWORK.layers,
    legs: Annotated[
        list[str] | None,
        typer.Option("--leg", help="Use only this leg. Repeatable.", show_default="all"),
    ] = None,
    encoder: Annotated[
        str, typer.Option(help="A sentence transformer's name or folder.")
    ] = _ENCODER.name,
    replies: Annotated[Replies, typer.Option(help="How to encode replies.")] = _ENCODER.replies,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model in DIR.")] = False,
) -> None:
    """Train a model. The same data and seed give the same model."""
    from hearsay.cli.progress import Progress
    from hearsay.settings import load_settings
    from hearsay_shared.datasets.pheme import read_pheme, require_paths

    device = load_settings().device
    require_paths(paths)
    _check_destination(out, overwrite)
    with Progress() as progress:
        progress.step("Reading files")
        dataset = read_pheme(paths, progress.advance)
        held_out = tuple(sorted(set(map(dataset.find_event, hold_out or ()))))

        progress.step("Loading the encoder")
        from hearsay_model.training.train import Plan, train_bundle

        plan = Plan(
            held_out=held_out,
            legs=tuple(legs or ()),
            encoder=EncoderSettings(encoder, replies=replies),
            network=NetworkSettings(layers=layers),
            seed=seed,
            epochs=epochs,
        )
        bundle = train_bundle(dataset, plan, device, progress)
    bundle.save(out)

    events = bundle.settings.training.events
    threads = counted(sum(events.values()), "thread")
    print(printable(f"Trained model {bundle.version} on {threads} from {', '.join(events)}."))
    if dataset.dead_letters:
        first = dataset.dead_letters[0]
        broken = counted(len(dataset.dead_letters), "broken record")
        print(printable(f"Left out {broken}, such as {first.location}: {first.reason}"))
    print(f"To use it, set HEARSAY_MODEL to {out.resolve()}")


def _check_destination(out: Path, overwrite: bool) -> None:
    """Fail now, and not after the training."""
    if not overwrite and any((out / name).exists() for name in (SETTINGS_FILE, WEIGHTS_FILE)):
        raise HearsayError(f"{out} already holds a model; choose another folder, or --overwrite")
    try:
        existing = next(path for path in (out, *out.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise HearsayError(f"cannot write a model to {out}: {error.strerror}") from error
