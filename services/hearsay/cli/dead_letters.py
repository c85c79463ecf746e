"""`hearsay dead-letters`."""

from enum import StrEnum
from typing import Annotated

import typer

from hearsay.cli.common import Limit, database_of_settings
from hearsay.cli.replay import Dates
from hearsay.cli.sql import Format, Output
from hearsay_shared.errors import BadRecordError, HearsayError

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
    from hearsay.runners.runner import open_runner
    from hearsay.settings import load_settings
    from hearsay.sources.live import BATCH_SIZE
    from hearsay.sources.retry import reread
    from hearsay.store.dead_letters import load_dead_letters, remove_dead_letters
    from hearsay.terminal import printable

    with database_of_settings() as database:
        letters, mended = database.run(load_dead_letters, stage or "", ids or []), {}
        for letter in letters:
            try:
                mended[letter] = database.run(reread, letter, dates)
            except BadRecordError as error:
                print(printable(f"{letter.digest[:12]} still fails: {error}"))
        if mended:
            with open_runner(load_settings(), database) as runner:
                messages = [message for found, _ in mended.values() for message in found]
                for start in range(0, len(messages), BATCH_SIZE):
                    runner.send(messages[start : start + BATCH_SIZE])
                runner.finish({key for _, keys in mended.values() for key in keys}, lambda _: None)
            database.run(remove_dead_letters, list(mended))
    print(f"Applied {len(mended):,} of {len(letters):,}.")


@app.command()
def drop(
    ids: Ids = None,
    stage: OnlyStage = None,
    everything: Annotated[bool, typer.Option("--all", help="In place of ids.")] = False,
) -> None:
    """Delete dead letters for good."""
    from hearsay.store.dead_letters import load_dead_letters, remove_dead_letters

    if bool(ids) == everything:
        raise HearsayError("give either ids or --all")
    with database_of_settings() as database:
        letters = database.run(load_dead_letters, stage or "", ids or [])
        database.run(remove_dead_letters, letters)
    print(f"Dropped {len(letters):,}.")
