"""A query's result as a table, CSV or JSON."""

import csv
import json
import math
import sys
from datetime import date, time
from decimal import Decimal

from hearsay.cli.sql import Format
from hearsay.store.queries import Result
from hearsay.terminal import counted, excerpt, open_console, plain_table, printable

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def print_result(result: Result, output: Format, text_length: int = sys.maxsize) -> None:
    """Only a table, which is for reading, cuts long text."""
    if output is Format.TABLE:
        print_table(result, text_length)
    else:
        (print_csv if output is Format.CSV else print_json)(result)


def print_table(result: Result, text_length: int) -> None:
    table = plain_table(*map(printable, result.columns))
    for row in result.rows:
        cells = (f"{value:.6g}" if _is_small_float(value) else _text(value) for value in row)
        table.add_row(*(excerpt(cell, text_length) for cell in cells))
    console = open_console(piped_width=10_000)
    console.print(table)
    console.print(f"({counted(len(result.rows), 'row')})", style="dim")


def print_csv(result: Result) -> None:
    # The default line ending makes the writer quote a lone carriage return too.
    writer = csv.writer(sys.stdout)
    for row in (result.columns, *result.rows):
        cells = [_no_formula(value) if isinstance(value, str) else _text(value) for value in row]
        writer.writerow(map(printable, cells) if sys.stdout.isatty() else cells)


def print_json(result: Result) -> None:
    keys: list[str] = []
    for column in result.columns:  # A join can repeat a name.
        key, number = column, 1
        while key in keys:
            number += 1
            key = f"{column}_{number}"
        keys.append(key)
    print(json.dumps([dict(zip(keys, map(_plain, row), strict=True)) for row in result.rows]))


def _no_formula(text: str) -> str:
    """A leading apostrophe makes a spreadsheet take the cell as text."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def _is_small_float(value: object) -> bool:
    return isinstance(value, float) and abs(value) < 100_000


def _text(value: object) -> str:
    plain = str(value) if isinstance(value, Decimal) else _plain(value)
    if plain is None:
        return ""
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _plain(value: object) -> object:
    """The nearest value that JSON has."""
    match value:
        case None | bool() | int() | str() | dict():
            return value
        case Decimal() if value.is_finite() and value == value.to_integral_value():
            return int(value)
        case float() | Decimal():
            return float(value) if math.isfinite(value) else str(value)
        case list():
            return list(map(_plain, value))
        case date() | time():
            return value.isoformat()
        case memoryview():
            return f"\\x{value.hex()}"
    return str(value)
