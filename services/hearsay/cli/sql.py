"""`hearsay sql`."""

from enum import StrEnum
from typing import Annotated

import typer


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    output: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.TABLE,
) -> None:
    """Query the database, read-only."""
    from hearsay.cli import rows
    from hearsay.settings import load_settings
    from hearsay.store.database import open_database
    from hearsay.store.queries import run_query

    with open_database(load_settings()) as database:
        result = run_query(database, query)
    printers = {
        Format.TABLE: rows.print_table,
        Format.CSV: rows.print_csv,
        Format.JSON: rows.print_json,
    }
    printers[output](result)
