"""Output in which a post stays text: no markup, no emoji codes and no escape sequences."""

import re

from rich.console import Console
from rich.table import Table

# These are the control characters, the marks that reorder a line, and lone surrogates.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Return the text on one line, and escape anything that could steer a terminal."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], " ".join(text.split()))


def excerpt(text: str, length: int) -> str:
    line = printable(text)
    return line if len(line) <= length else f"{line[: length - 1]}…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def open_console(stderr: bool = False, piped_width: int = 100) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = piped_width
    return console


def plain_table(*headers: str, right: int = 0) -> Table:
    """Return a table with no rules or cut cells, and the first `right` columns aligned right."""
    table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for index, header in enumerate(headers):
        table.add_column(header, justify="right" if index < right else "left", overflow="fold")
    return table
