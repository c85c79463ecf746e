"""`hearsay train`."""

from pathlib import Path
from typing import Annotated

import typer

from hearsay.cli import training
from hearsay.cli.replay import Dates
from hearsay.terminal import counted, printable
from hearsay_model.bundle import (
    SETTINGS_FILE,
    WEIGHTS_FILE,
    Bundle,
    EncoderSettings,
    NetworkSettings,
)
from hearsay_model.training.plan import Material, Plan
from hearsay_shared.datasets.dataset import find_event

_DEFAULT = Plan()


def train(
    paths: training.Paths,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the model.")],
    hold_out: Annotated[
        list[str] | None,
        typer.Option(metavar="EVENT", help="Leave out this event, to test on it. Repeatable."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    epochs: training.Epochs = None,
    layers: training.Layers = _DEFAULT.network.layers,
    legs: training.Legs = None,
    encoder: training.EncoderName = _DEFAULT.encoder.name,
    replies: training.ReplyEncoding = _DEFAULT.encoder.replies,
    invented: training.Invented = _DEFAULT.invented,
    dates: Dates = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model in DIR.")] = False,
) -> None:
    """Train and calibrate a model. The same data and seed give the same model."""
    from hearsay.cli.progress import Progress
    from hearsay.settings import load_settings
    from hearsay_shared.datasets.reader import read_datasets, require_paths

    settings = load_settings()
    require_paths(paths)
    training.check_destination(out, "a model", (SETTINGS_FILE, WEIGHTS_FILE), overwrite)
    plan = Plan(
        legs=tuple(legs or ()),
        encoder=EncoderSettings.named(encoder, replies),
        network=NetworkSettings(layers=layers),
        epochs=epochs,
        invented=invented,
        device=settings.device,
        cache=settings.vector_cache,
    )
    with Progress() as progress:
        progress.step("Reading files")
        datasets = read_datasets(paths, progress.advance, dates)
        threads = [each for dataset in datasets for each in dataset.conversations]
        held_out = sorted({find_event(name, threads) for name in hold_out or ()})

        progress.step("Loading the encoder")
        from hearsay_model.training.trainer import Trainer

        trainer = Trainer(Material.of(datasets), plan, progress, held_out)
        bundle = trainer.train(trainer.corpus.examples, seed)
    bundle.save(out)
    _describe(bundle)
    training.print_left_out(datasets)
    print(f"To use it, set HEARSAY_MODEL to {out.resolve()}")


def _describe(bundle: Bundle) -> None:
    data, calibration = bundle.settings.training, bundle.settings.calibration
    threads = counted(sum(data.events.values()), "thread")
    print(printable(f"Trained model {bundle.version} on {threads} from {', '.join(data.events)}."))
    print(
        f"It alerts at {bundle.settings.threshold:.0%}. On the held-out {calibration.held_out} "
        f"that set this, precision was {calibration.precision:.2f} and recall "
        f"{calibration.recall:.2f}."
    )
    if calibration.held_out == "threads":
        print("With one event there was none to hold out, so expect less on a new event.")
    if not data.stance_replies and any(leg.name == "conversation" for leg in bundle.settings.legs):
        print("It does not read the stance of replies. To teach it that, add RumourEval's path.")
