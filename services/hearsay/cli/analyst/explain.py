"""The command `hearsay explain`, which shows why a thread got its score."""

from dataclasses import replace
from typing import Annotated

import typer

from hearsay.cli.analyst.report import print_json, print_report
from hearsay.cli.options import AsJson
from hearsay.settings import load_settings
from hearsay.store.database import open_database
from hearsay.store.scores.explanations import load_explanation
from hearsay_model.bundle import Bundle
from hearsay_shared.scores import Head


def explain(
    thread: Annotated[str, typer.Argument(metavar="THREAD", help="The id of the source post.")],
    head: Annotated[
        Head, typer.Option(help="Explain the rumor score, or the guess at true or false.")
    ] = Head.RUMOR,
    with_words: Annotated[
        bool, typer.Option("--words", help="Also show which words of the source mattered.")
    ] = False,
    at_alert: Annotated[
        bool, typer.Option("--at-alert", help="Explain the score that raised the alert.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the reasons, features and posts behind a thread's score."""
    settings = load_settings()
    with open_database(settings) as database:
        explanation = database.run(load_explanation, thread.strip(), at_alert)

    # Only the rumor head's effects are stored. The rest come from running the model again.
    words = None
    if with_words or head is not Head.RUMOR:
        bundle = Bundle.find(explanation.model.version, settings.model)
        from hearsay_model.offline import Model  # This loads torch, which is slow.

        model, window = Model(bundle, settings.device), explanation.posts.values()
        if head is not Head.RUMOR:
            explanation = replace(explanation, score=model.score([window], head)[0])
        if with_words:
            words = model.words(window, head)
    (print_json if as_json else print_report)(explanation, head, words)
