"""`hearsay sql`."""

from typing import Annotated

import typer

from hearsay.cli.options import Format, Output


def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY")], output: Output = Format.TABLE
) -> None:
    """Query the database, read-only."""
    from hearsay.cli.rows import print_result
    from hearsay.settings import load_settings
    from hearsay.store.database import open_database
    from hearsay.store.queries import run_query

    with open_database(load_settings()) as database:
        result = run_query(database, query)
    print_result(result, output)
