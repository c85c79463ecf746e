"""Output in which a post stays text: no markup, no emoji codes and no escape sequences."""

import re

from rich.console import Console
from rich.table import Table

# Control characters, and the marks that reorder a line.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PIPED_WIDTH = 100


def printable(text: str) -> str:
    """The text on one line, with anything that could steer a terminal written as its escape."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], " ".join(text.split()))


def excerpt(text: str, length: int) -> str:
    line = printable(text)
    return line if len(line) <= length else f"{line[: length - 1]}…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def open_console(stderr: bool = False, piped_width: int = _PIPED_WIDTH) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = piped_width
    return console


def plain_table(*headers: str, right: int = 0) -> Table:
    """A table without rules, whose first `right` columns are aligned right. Nothing is cut off."""
    table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for index, header in enumerate(headers):
        table.add_column(header, justify="right" if index < right else "left", overflow="fold")
    return table
