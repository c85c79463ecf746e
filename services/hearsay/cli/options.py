"""The options that several commands take, and how the help shows every option."""

from enum import StrEnum
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperOption

from hearsay_shared.formats.table.date_order import DateOrder


class Format(StrEnum):
    """A way to print rows."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"


Output = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to print.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print everything as JSON.")]
Limit = Annotated[int, typer.Option(min=1, max=10**9, help="Show at most this many.")]
Dates = Annotated[
    DateOrder | None, typer.Option(help="How to read a date like 03/04/2026, if a file can't tell.")
]


def hide_types_in_help() -> None:
    """Keep Python's types and bounds out of every help page. Typer has no setting for this."""
    replacements = {"display_type": _placeholder, "_get_number_range_help_str": lambda _: None}
    for name, method in replacements.items():
        setattr(TyperArgument, name, method)
        setattr(TyperOption, name, method)


def _placeholder(parameter: TyperArgument | TyperOption, _context: Any) -> str:
    """Return what the help shows for a value that has no `metavar` of its own."""
    value = parameter.type_descriptor
    if value.choices:
        return " | ".join(map(str, value.choices))
    if isinstance(parameter, TyperArgument) or parameter.is_flag:
        return ""
    return "N" if value.annotation in (int, float) else "TEXT"
