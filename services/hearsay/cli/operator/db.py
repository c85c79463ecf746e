"""The commands under `hearsay db`, which look after the database."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from hearsay.settings import load_settings
from hearsay.store.database import open_database
from hearsay.store.operations import backup as backups
from hearsay.store.operations.reader_role import READER, set_up_reader
from hearsay.store.server.embedded import EmbeddedServer
from hearsay_shared.errors import HearsayError

app = typer.Typer(
    help="Set up or back up the database, or reach it with other tools.", no_args_is_help=True
)

File = Annotated[Path, typer.Argument(metavar="FILE", readable=False)]


@app.command()
def migrate() -> None:
    """Create or upgrade the tables. With HEARSAY_READER_PASSWORD, set up the read-only role too."""
    settings = load_settings()
    with open_database(settings) as database:
        print("The database is up to date.")
        if settings.reader_password:
            database.run(set_up_reader, settings.reader_password.get_secret_value())
            print(f"The role {READER} can read its public tables.")


@app.command()
def url(
    sqlalchemy: Annotated[
        bool,
        typer.Option("--sqlalchemy", help="Name the driver that Hearsay installs, for pandas."),
    ] = False,
) -> None:
    """Print a connection string. The embedded database then stays up until `hearsay db stop`."""
    with open_database(load_settings()) as database:
        if database.server:
            database.server.keep_running(True)
            print("The embedded database stays up until `hearsay db stop`.", file=sys.stderr)
        print(database.address(for_sqlalchemy=sqlalchemy))


@app.command()
def backup(file: File) -> None:
    """Write the whole database to a new file. Workers can keep running."""
    with open_database(load_settings()) as database:
        backups.back_up(database, file)
    print(f"Wrote {file}")


@app.command()
def restore(file: File) -> None:
    """Fill an empty database from a backup, and upgrade it."""
    with open_database(load_settings()) as database:
        backups.restore(database, file)
    print(f"Restored {file}")


@app.command()
def stop() -> None:
    """Let the embedded database stop, now or when the last command that uses it ends."""
    settings = load_settings()
    if not (settings.home / "postgres").exists():
        raise HearsayError(f"there is no embedded database in {settings.home}")
    with closing(EmbeddedServer(settings.home)) as server:
        server.keep_running(False)
