"""The commands under `hearsay dead-letters`, which deal with refused records."""

from typing import Annotated, Literal

import typer

from hearsay.cli.options import Dates, Format, Limit, Output
from hearsay.cli.rows import print_result
from hearsay.display.terminal import printable
from hearsay.settings import load_settings
from hearsay.store.database import open_database
from hearsay.store.dead_letters import find_dead_letters, list_dead_letters, remove_dead_letters
from hearsay_shared.errors import HearsayError

app = typer.Typer(invoke_without_command=True)

RefusingStage = Literal["reader", "aggregator", "features", "scorer"]
Ids = Annotated[list[str] | None, typer.Argument(metavar="ID", help="An id from the list.")]
OnlyStage = Annotated[RefusingStage | None, typer.Option("--stage", help="Take only this stage's.")]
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
    """List the latest dead letters, as `hearsay dead-letters` alone does."""
    with open_database(load_settings()) as database:
        print_result(database.run(list_dead_letters, stage or "", limit), output, 120)


@app.command()
def retry(ids: Ids = None, stage: OnlyStage = None, dates: Dates = None) -> None:
    """Read the named dead letters again, or all, and apply each one that now works."""
    from hearsay.feeds.dead_letters import retry_letters  # This import is slow.

    def report(digest: str, cause: str) -> None:
        print(printable(f"{digest[:12]} still fails: {cause}"))

    with open_database(settings := load_settings()) as database:
        sizes = database.run(find_dead_letters, stage or "", ids or [])
        applied = retry_letters(settings, database, sizes, dates, report)
    print(f"Applied {applied:,} of {len(sizes):,}.")


@app.command()
def drop(
    ids: Ids = None,
    stage: OnlyStage = None,
    everything: Annotated[bool, typer.Option("--all", help="Drop all, in place of ids.")] = False,
) -> None:
    """Delete dead letters for good."""
    if bool(ids) == everything:
        raise HearsayError("give either ids or --all")
    with open_database(load_settings()) as database:
        letters = database.run(find_dead_letters, stage or "", ids or [])
        database.run(remove_dead_letters, letters)
    print(f"Dropped {len(letters):,}.")
