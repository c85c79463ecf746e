"""A query's values as JSON, as text, and as CSV in which a post cannot become a formula."""

import csv
import json
import math
from datetime import date, time
from decimal import Decimal
from typing import TextIO

from hearsay.display.terminal import printable
from hearsay.store.queries import QueryResult

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_csv(result: QueryResult, file: TextIO) -> None:
    # The default line ending makes the writer quote a lone carriage return too.
    writer = csv.writer(file)
    for row in (result.columns, *result.rows):
        cells = [_no_formula(value) if isinstance(value, str) else as_text(value) for value in row]
        writer.writerow(map(printable, cells) if file.isatty() else cells)


def _no_formula(text: str) -> str:
    """Put an apostrophe before a formula, which makes a spreadsheet take it as text."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def as_text(value: object) -> str:
    plain = str(value) if isinstance(value, Decimal) else as_plain(value)
    if plain is None:
        return ""
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def as_plain(value: object) -> object:
    """Return the nearest value that JSON has."""
    match value:
        case None | bool() | int() | str() | dict():
            return value
        case Decimal() if value.is_finite() and value == value.to_integral_value():
            return int(value)
        case float() | Decimal():
            return float(value) if math.isfinite(value) else str(value)
        case list():
            return list(map(as_plain, value))
        case date() | time():
            return value.isoformat()
        case memoryview():
            return f"\\x{value.hex()}"
    return str(value)
