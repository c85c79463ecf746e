"""`hearsay dead-letters`."""

from enum import StrEnum
from typing import Annotated

import typer

from hearsay.cli.options import Dates, Format, Limit, Output
from hearsay.cli.startup import database_of_settings
from hearsay_shared.errors import HearsayError

app = typer.Typer(invoke_without_command=True)


class Where(StrEnum):
    READER = "reader"
    AGGREGATOR = "aggregator"
    FEATURES = "features"
    SCORER = "scorer"


Ids = Annotated[list[str] | None, typer.Argument(metavar="ID...", help="From the list.")]
OnlyStage = Annotated[Where | None, typer.Option("--stage", help="Only this stage's.")]
_LIMIT = 50


@app.callback()
def dead_letters(
    context: typer.Context,
    stage: OnlyStage = None,
    limit: Limit = _LIMIT,
    output: Output = Format.TABLE,
) -> None:
    """List the records that were refused, or retry or drop them."""
    if context.invoked_subcommand is None:
        latest(stage, limit, output)
    elif stage:
        raise HearsayError(f"put --stage after `{context.invoked_subcommand}`")


@app.command("list")
def latest(stage: OnlyStage = None, limit: Limit = _LIMIT, output: Output = Format.TABLE) -> None:
    """List the latest, as `hearsay dead-letters` alone does."""
    from hearsay.cli.rows import print_result
    from hearsay.store.dead_letters import list_dead_letters

    with database_of_settings() as database:
        print_result(database.run(list_dead_letters, stage or "", limit), output, 120)


@app.command()
def retry(ids: Ids = None, stage: OnlyStage = None, dates: Dates = None) -> None:
    """Read these again, or all. One that now works is applied, and the rest stay."""
    from hearsay.display.terminal import printable
    from hearsay.feeds.retry import retry_letters
    from hearsay.settings import load_settings
    from hearsay.store.dead_letters import find_dead_letters

    def report(digest: str, cause: str) -> None:
        print(printable(f"{digest[:12]} still fails: {cause}"))

    with database_of_settings() as database:
        sizes = database.run(find_dead_letters, stage or "", ids or [])
        applied = retry_letters(load_settings(), database, sizes, dates, report)
    print(f"Applied {applied:,} of {len(sizes):,}.")


@app.command()
def drop(
    ids: Ids = None,
    stage: OnlyStage = None,
    everything: Annotated[bool, typer.Option("--all", help="In place of ids.")] = False,
) -> None:
    """Delete dead letters for good."""
    from hearsay.store.dead_letters import find_dead_letters, remove_dead_letters

    if bool(ids) == everything:
        raise HearsayError("give either ids or --all")
    with database_of_settings() as database:
        letters = database.run(find_dead_letters, stage or "", ids or [])
        database.run(remove_dead_letters, letters)
    print(f"Dropped {len(letters):,}.")
