"""`hearsay outbox`."""

from typing import Annotated

import typer

from hearsay.cli.options import Format, Output
from hearsay.cli.startup import database_of_settings

app = typer.Typer(invoke_without_command=True)


@app.callback()
def outbox(context: typer.Context, output: Output = Format.TABLE) -> None:
    """Show the messages that wait for each channel, or drop them."""
    if context.invoked_subcommand is not None:
        return
    from hearsay.cli.rows import print_result
    from hearsay.store.outbox.deliveries import list_channels

    with database_of_settings() as database:
        print_result(database.run(list_channels), output)


@app.command()
def drop(channel: Annotated[str, typer.Argument(metavar="CHANNEL", help="From the list.")]) -> None:
    """Give up the messages that wait for a channel."""
    from hearsay.display.terminal import counted
    from hearsay.store.outbox.deliveries import drop_channel

    with database_of_settings() as database:
        count = database.run(drop_channel, channel.strip().lower())
    print(f"Dropped {counted(count, 'message')}.")
