"""The commands under `hearsay outbox`, which deal with undelivered messages."""

from typing import Annotated

import typer

from hearsay.cli.options import Format, Output
from hearsay.cli.rows import print_result
from hearsay.display.terminal import counted
from hearsay.settings import load_settings
from hearsay.store.database import open_database
from hearsay.store.outbox.deliveries import drop_channel, list_channels

app = typer.Typer(invoke_without_command=True)


@app.callback()
def outbox(context: typer.Context, output: Output = Format.TABLE) -> None:
    """Show the messages that wait for each channel, or drop them."""
    if context.invoked_subcommand is None:
        with open_database(load_settings()) as database:
            print_result(database.run(list_channels), output)


@app.command()
def drop(channel: Annotated[str, typer.Argument(metavar="CHANNEL", help="Such as slack.")]) -> None:
    """Give up the messages that wait for a channel."""
    with open_database(load_settings()) as database:
        count = database.run(drop_channel, channel.strip().lower())
    print(f"Dropped {counted(count, 'message')}.")
