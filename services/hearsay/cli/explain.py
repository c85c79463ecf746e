"""`hearsay explain`."""

from typing import Annotated

import typer


def explain(
    thread: Annotated[str, typer.Argument(metavar="THREAD", help="The id of the source post.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the whole explanation as JSON.")
    ] = False,
) -> None:
    """Show why a thread got its score."""
    from hearsay.cli.report import print_json, print_report
    from hearsay.settings import load_settings
    from hearsay.store.database import open_database
    from hearsay.store.explanations import load_explanation

    with open_database(load_settings()) as database:
        explanation = database.run(load_explanation, thread.strip())
    (print_json if as_json else print_report)(explanation)
