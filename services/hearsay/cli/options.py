"""The options that several commands take."""

from enum import StrEnum
from typing import Annotated

import typer

from hearsay_shared.formats.table.date_order import DateOrder


class Format(StrEnum):
    """A way to print rows."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"


Output = Annotated[Format, typer.Option("--format", case_sensitive=False)]
Limit = Annotated[int, typer.Option(min=1, max=10**9, help="Show at most this many.")]
Dates = Annotated[
    DateOrder | None, typer.Option(help="How to read a date like 03/04/2026, if a file can't tell.")
]
