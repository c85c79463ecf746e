"""`hearsay claims`."""

from enum import StrEnum
from typing import Annotated

import typer

from hearsay.cli.options import Format, Limit, Output
from hearsay.cli.startup import database_of_settings

app = typer.Typer(invoke_without_command=True)

Claim = Annotated[int, typer.Argument(metavar="CLAIM", min=1, max=2**63 - 1, help="Its number.")]
_LIMIT = 20
_TEXT_LENGTH = 140


class Verdict(StrEnum):
    TRUE = "true"
    FALSE = "false"
    UNVERIFIED = "unverified"
    NOT_RUMOR = "not-rumor"
    NONE = "none"


@app.callback()
def claims(context: typer.Context, limit: Limit = _LIMIT, output: Output = Format.TABLE) -> None:
    """List the latest claims, or record what a person decided about one."""
    if context.invoked_subcommand is None:
        latest(limit, output)


@app.command("list")
def latest(limit: Limit = _LIMIT, output: Output = Format.TABLE) -> None:
    """List the claims with the latest alerts, as `hearsay claims` alone does."""
    from hearsay.cli.rows import print_result
    from hearsay.store.claims.actions import list_claims

    with database_of_settings() as database:
        print_result(database.run(list_claims, limit), output, _TEXT_LENGTH)


@app.command()
def show(claim: Claim, output: Output = Format.TABLE) -> None:
    """List a claim's threads."""
    from hearsay.cli.rows import print_result
    from hearsay.store.claims.actions import list_threads

    with database_of_settings() as database:
        print_result(database.run(list_threads, claim), output, _TEXT_LENGTH)


@app.command()
def verdict(
    claim: Claim,
    finding: Annotated[
        Verdict,
        typer.Argument(metavar="VERDICT", case_sensitive=False, help="'none' takes it back."),
    ],
    note: Annotated[str | None, typer.Option(help="Who decided, and on what evidence.")] = None,
) -> None:
    """Record a verdict: true, false, unverified or not-rumor."""
    from hearsay.store.claims.actions import set_verdict

    with database_of_settings() as database:
        database.run(set_verdict, claim, None if finding is Verdict.NONE else finding.value, note)
    print(f"Claim {claim} now has the verdict: {finding}.")


@app.command()
def mute(claim: Claim) -> None:
    """Send no more messages about a claim."""
    _set_muted(claim, True)


@app.command()
def unmute(claim: Claim) -> None:
    """Send messages about a claim again."""
    _set_muted(claim, False)


@app.command()
def detach(thread: Annotated[str, typer.Argument(metavar="THREAD")]) -> None:
    """Move a thread that was grouped wrongly into a claim of its own."""
    from hearsay.store.claims.actions import detach_thread

    with database_of_settings() as database:
        old, new = database.run(detach_thread, thread.strip())
    print(f"The thread has left claim {old}, and is now claim {new}.")


def _set_muted(claim: int, muted: bool) -> None:
    from hearsay.store.claims.actions import set_muted

    with database_of_settings() as database:
        database.run(set_muted, claim, muted)
    print(f"Claim {claim} is {'muted' if muted else 'not muted'}.")
