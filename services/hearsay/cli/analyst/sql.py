"""The command `hearsay sql`, which runs a user's own query."""

from typing import Annotated

import typer

from hearsay.cli.options import Format, Output
from hearsay.cli.rows import print_result
from hearsay.settings import load_settings
from hearsay.store.database import open_database
from hearsay.store.queries import run_query


def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY")], output: Output = Format.TABLE
) -> None:
    """Run a read-only SQL query, and print its rows."""
    with open_database(load_settings()) as database:
        result = run_query(database, query)
    print_result(result, output)
