"""The commands under `hearsay claims`, which list, judge and mute claims."""

from enum import StrEnum
from typing import Annotated

import typer

from hearsay.cli.options import Format, Limit, Output
from hearsay.cli.rows import print_result
from hearsay.settings import load_settings
from hearsay.store.claims import actions
from hearsay.store.database import open_database
from hearsay_shared.claims import Verdict

app = typer.Typer(invoke_without_command=True)

ClaimId = Annotated[int, typer.Argument(metavar="CLAIM", min=1, max=2**63 - 1, help="A claim id.")]
_Choice = StrEnum("_Choice", [*Verdict, "none"])  # type: ignore[misc]
_LIMIT = 20
_TEXT_LENGTH = 140


@app.callback()
def claims(context: typer.Context, limit: Limit = _LIMIT, output: Output = Format.TABLE) -> None:
    """List the latest claims, or record what a person decided about one."""
    if context.invoked_subcommand is None:
        latest(limit, output)


@app.command("list")
def latest(limit: Limit = _LIMIT, output: Output = Format.TABLE) -> None:
    """List the claims with the latest alerts, as `hearsay claims` alone does."""
    with open_database(load_settings()) as database:
        print_result(database.run(actions.list_claims, limit), output, _TEXT_LENGTH)


@app.command()
def show(claim: ClaimId, output: Output = Format.TABLE) -> None:
    """List a claim's threads."""
    with open_database(load_settings()) as database:
        print_result(database.run(actions.list_threads, claim), output, _TEXT_LENGTH)


@app.command()
def verdict(
    claim: ClaimId,
    choice: Annotated[
        _Choice, typer.Argument(metavar="VERDICT", case_sensitive=False, help="none takes it back.")
    ],
    note: Annotated[str | None, typer.Option(help="Who decided, and on what evidence.")] = None,
) -> None:
    """Record what a person found about a claim."""
    value = None if choice == "none" else Verdict(choice)
    with open_database(load_settings()) as database:
        database.run(actions.set_verdict, claim, value, note)
    print(f"Claim {claim} now has the verdict: {choice}.")


@app.command()
def mute(claim: ClaimId) -> None:
    """Send no more messages about a claim."""
    _set_muted(claim, True)


@app.command()
def unmute(claim: ClaimId) -> None:
    """Send messages about a claim again."""
    _set_muted(claim, False)


@app.command()
def detach(thread: Annotated[str, typer.Argument(metavar="THREAD")]) -> None:
    """Move a thread that was grouped wrongly into a claim of its own."""
    with open_database(load_settings()) as database:
        old, new = database.run(actions.detach_thread, thread.strip())
    print(f"The thread has left claim {old}, and is now claim {new}.")


def _set_muted(claim: int, muted: bool) -> None:
    with open_database(load_settings()) as database:
        database.run(actions.set_muted, claim, muted)
    print(f"Claim {claim} is {'muted' if muted else 'not muted'}.")
