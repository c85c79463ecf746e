"""The command `hearsay train`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from hearsay.cli.options import Dates
from hearsay.cli.researcher import training_options
from hearsay.display.terminal import counted, printable
from hearsay_model.bundle import SETTINGS_FILE, WEIGHTS_FILE, Bundle
from hearsay_model.training.plan import Plan, TrainingInput
from hearsay_shared.datasets.dataset import find_event

_DEFAULT = Plan()
_WEAK_AUC = 0.6


def train(
    paths: training_options.Paths,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the model.")],
    hold_out: Annotated[
        list[str] | None,
        typer.Option(metavar="EVENT", help="Leave out this event, to test on it. Repeatable."),
    ] = None,
    traffic: training_options.Traffic = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    epochs: training_options.Epochs = None,
    encoder_epochs: Annotated[
        int, typer.Option(min=1, max=100, help="For texts with a kind or a stance.")
    ] = _DEFAULT.encoder_epochs,
    layers: training_options.Layers = _DEFAULT.network.layers,
    legs: training_options.Legs = None,
    encoder: training_options.EncoderName = _DEFAULT.encoder,
    replies: training_options.ReplyEncoding = _DEFAULT.replies,
    invented: training_options.Invented = _DEFAULT.invented,
    dates: Dates = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model in DIR.")] = False,
) -> None:
    """Train and calibrate a model. After an interruption, the same command resumes."""
    from hearsay.cli.progress import Progress, print_left_out
    from hearsay.settings import load_settings
    from hearsay_model.training.checkpoints import Checkpoints

    training_options.check_destination(out, "a model", (SETTINGS_FILE, WEIGHTS_FILE), overwrite)
    plan = training_options.plan_of(legs, encoder, replies, layers, epochs, invented)
    plan = replace(plan, encoder_epochs=encoder_epochs)
    with Progress() as progress, Checkpoints(load_settings().checkpoints) as checkpoints:
        datasets, ordinary = training_options.read_data(paths, traffic, dates, progress)
        threads = [each for dataset in datasets for each in dataset.conversations]
        held_out = sorted({find_event(name, threads) for name in hold_out or ()})

        progress.step("Loading the encoder")
        from hearsay_model.training.trainer import Trainer

        data = TrainingInput.of(datasets, ordinary)
        trainer = Trainer(data, plan, checkpoints, progress, held_out, seed)
        bundle = trainer.train(trainer.corpus.examples, seed)
        bundle.save(out)
    _describe(bundle, len(trainer.split.encoder_texts))
    if data.set_aside:
        print(f"Left out {counted(data.set_aside, 'thread')} of a dev or test split.")
    print_left_out([*datasets, *ordinary])
    print(f"To use it, set HEARSAY_MODEL to {out.resolve()}")


def _describe(bundle: Bundle, encoder_texts: int) -> None:
    data, calibration = bundle.settings.training, bundle.settings.calibration
    threads = counted(sum(data.events.values()), "thread")
    print(printable(f"Trained model {bundle.version} on {threads} from {', '.join(data.events)}."))
    if encoder_texts:
        print(f"Its encoder was fine-tuned on {counted(encoder_texts, 'text')}.")
    else:
        print("Its encoder is unchanged: fine-tuning takes 200 new texts with a kind or a stance.")
    print(
        f"It alerts at {bundle.settings.threshold:.0%}. On held-out {calibration.held_out}, "
        f"the AUC was {calibration.auc:.2f}, precision {calibration.precision:.2f} and recall "
        f"{calibration.recall:.2f}."
    )
    if (calibration.auc or 0) < _WEAK_AUC:
        print("That is little better than chance. Check the labels, or add more of them.")
    if calibration.held_out == "threads":
        print("With one event there was none to hold out, so expect less on a new event.")
    if not data.stance_replies and any(leg.name == "conversation" for leg in bundle.settings.legs):
        print("Its score ignores the stance of replies. To teach it that, add RumourEval's path.")
