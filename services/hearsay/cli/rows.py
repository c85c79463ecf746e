"""A query's result as a table, CSV or JSON."""

import json
import sys

from hearsay.cli.options import Format
from hearsay.display.spreadsheet import as_plain, as_text, write_csv
from hearsay.display.terminal import counted, excerpt, open_console, plain_table, printable
from hearsay.store.queries import QueryResult


def print_result(result: QueryResult, output: Format, text_length: int = sys.maxsize) -> None:
    """Print rows in the chosen format. Only a table cuts text to `text_length`."""
    if output is Format.TABLE:
        _print_table(result, text_length)
    elif output is Format.CSV:
        write_csv(result, sys.stdout)
    else:
        _print_json(result)


def _print_table(result: QueryResult, text_length: int) -> None:
    table = plain_table(*map(printable, result.columns))
    for row in result.rows:
        cells = (f"{value:.6g}" if _is_small_float(value) else as_text(value) for value in row)
        table.add_row(*(excerpt(cell, text_length) for cell in cells))
    console = open_console(piped_width=10_000)
    console.print(table)
    console.print(f"({counted(len(result.rows), 'row')})", style="dim")


def _print_json(result: QueryResult) -> None:
    keys: list[str] = []
    for column in result.columns:  # A join can repeat a name.
        key, number = column, 1
        while key in keys:
            number += 1
            key = f"{column}_{number}"
        keys.append(key)
    print(json.dumps([dict(zip(keys, map(as_plain, row), strict=True)) for row in result.rows]))


def _is_small_float(value: object) -> bool:
    return isinstance(value, float) and abs(value) < 100_000
