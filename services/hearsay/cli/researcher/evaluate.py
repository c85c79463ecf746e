"""The command `hearsay evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hearsay.cli.options import Dates
from hearsay.cli.researcher import training_options
from hearsay.display.terminal import printable
from hearsay_model.bundle import Bundle
from hearsay_model.encoder.weights import SHIPPED_NAME
from hearsay_model.training.plan import PAPER_ENCODER, Plan, TrainingInput
from hearsay_shared.errors import HearsayError

_DEFAULT = Plan()
_SEEDS = 3
_OUT = Path("hearsay-report")


def evaluate(
    paths: training_options.Paths,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report.")] = _OUT,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="DIR",
            help="Train nothing, and test this bundle, or 'shipped'. Give two to compare them.",
        ),
    ] = None,
    only: Annotated[
        Literal["hearsay", "paper"] | None,
        typer.Option(help="Train only our configuration, or only the paper's."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="How many seeds to run.")] = _SEEDS,
    traffic: training_options.Traffic = None,
    epochs: training_options.Epochs = None,
    layers: training_options.Layers = _DEFAULT.network.layers,
    legs: training_options.Legs = None,
    encoder: training_options.EncoderName = _DEFAULT.encoder,
    replies: training_options.ReplyEncoding = _DEFAULT.replies,
    invented: training_options.Invented = _DEFAULT.invented,
    paper_encoder: Annotated[
        str, typer.Option(help="The encoder for the paper's networks.")
    ] = PAPER_ENCODER,
    dates: Dates = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a report in DIR.")
    ] = False,
) -> None:
    """Train and test our model and the paper's networks on unseen threads, or compare bundles."""
    from hearsay.cli.progress import Progress, print_left_out
    from hearsay.settings import load_settings
    from hearsay_model.evaluation import JSON_FILE, REPORT_FILE
    from hearsay_model.training.checkpoints import Checkpoints

    plan = training_options.plan_of(legs, encoder, replies, layers, epochs, invented)
    usual = Plan(device=plan.device, cache=plan.cache), _SEEDS, PAPER_ENCODER
    if models and (only or traffic or (plan, seeds, paper_encoder) != usual):
        raise HearsayError("--model tests trained bundles, so it takes no option for training")
    training_options.check_destination(out, "a report", (REPORT_FILE, JSON_FILE), overwrite)
    bundles = {name: Bundle.load(None if name == SHIPPED_NAME else name) for name in models or ()}
    with Progress() as progress, Checkpoints(load_settings().checkpoints) as checkpoints:
        datasets, ordinary = training_options.read_data(paths, traffic, dates, progress)

        progress.step("Loading the encoder")
        from hearsay_model.evaluation.evaluate import evaluate_bundles, evaluate_training
        from hearsay_model.evaluation.reports.report import headlines, write_report

        if bundles:
            report = evaluate_bundles(datasets, bundles, plan.device, progress)
        else:
            report = evaluate_training(
                TrainingInput.of(datasets, ordinary),
                plan,
                range(seeds),
                checkpoints,
                progress,
                ours=only != "paper",
                paper_encoder=None if only == "hearsay" else paper_encoder,
            )
    write_report(report, out)
    for line in headlines(report):
        print(printable(line))
    print_left_out([*datasets, *ordinary])
    print(f"The report is {(out / REPORT_FILE).resolve()}, with {JSON_FILE} beside it.")
