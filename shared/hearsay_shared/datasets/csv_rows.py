"""The rows of a CSV file as people save it."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from hearsay_shared.datasets.streams import NOT_UTF8, as_bytes
from hearsay_shared.errors import DeadLetter, HearsayError
from hearsay_shared.formats.table.columns import REQUIRED, Purpose, find_columns, repeated_column
from hearsay_shared.formats.table.rows import Row
from hearsay_shared.resources.limits import MAX_VALUES, has_too_many_values

LONGEST_HEADER = 1_000_000
_LONGEST_ROW = 16_000_000
_DELIMITERS = ",;\t|"


class Header(NamedTuple):
    """The line of a CSV file that names its columns. Lines are counted from 1."""

    line: int
    delimiter: str
    names: tuple[str, ...]
    text: str

    def missing(self, required: Sequence[str] = REQUIRED) -> list[str]:
        columns = find_columns(self.names)
        return [each for each in required if each not in columns]


def find_header(lines: Sequence[str]) -> Header | None:
    """Return the first line that names the most required columns, or None if none names one."""
    best, fewest = None, len(REQUIRED)
    for header in _candidates(lines):
        if (missing := len(header.missing())) < fewest:
            best, fewest = header, missing
        if not fewest:
            break
    return best


def _candidates(lines: Sequence[str]) -> Iterator[Header]:
    for number, line in enumerate(lines, 1):
        # A page of tweets is a very long line of JSON, and would take long to rule out.
        is_page = len(line) > 20_000 and line.lstrip().startswith(("{", "["))
        for delimiter in "" if is_page or len(line) > LONGEST_HEADER else _DELIMITERS:
            with suppress(csv.Error):  # A cell is too long to be a name.
                for names in csv.reader([line], delimiter=delimiter, skipinitialspace=True):
                    yield Header(number, delimiter, tuple(names), line.strip("\n"))


def read_rows(
    lines: Iterator[str], header: Header, name: str, purpose: Purpose
) -> Iterator[Row | DeadLetter]:
    """Yield the rows below the header, except empty ones and repeats of the header."""
    if repeated := repeated_column(header.names, purpose):
        raise HearsayError(f"{name} has two columns named {repeated}")
    columns = find_columns(header.names)
    for number, text, cells in _split(lines, header, name):
        location = f"{name}, line {number}"
        if NOT_UTF8.search(text):
            raise HearsayError(f"{location} is not UTF-8; save the file as CSV UTF-8")
        if cells is None:
            problem = "a quotation mark is not closed, or a cell is too long"
        elif not "".join(cells).strip() or _is_header(cells, columns):
            continue
        elif "".join(cells[len(header.names) :]).strip():
            problem = "the row has more cells than the header; put its text in quotation marks"
        else:
            known = {column: cells[at] for column, at in columns.items() if at < len(cells)}
            yield Row(location, as_bytes(text), known, header.text)
            continue
        yield DeadLetter("reader", location, problem, as_bytes(text), header=header.text)


def _is_header(cells: list[str], columns: dict[str, int]) -> bool:
    at = columns.get("created_at", columns["text"])
    return (
        at < len(cells)
        and cells[at].strip()[:1].isalpha()
        and find_columns(tuple(cells)) == columns
    )


def _split(
    lines: Iterator[str], header: Header, name: str
) -> Iterator[tuple[int, str, list[str] | None]]:
    """Yield each row's line number, text and cells. A stray quotation mark costs only its line."""
    rest, number = islice(lines, header.line, None), header.line + 1
    again: deque[str] = deque()
    taken: list[str] = []

    def supply() -> Iterator[str]:
        length = 0
        # A row that reaches the lines of a failed row inside quotation marks would fail where
        # that one did. Stopping it here keeps the work linear.
        while not (taken and again) and length < _LONGEST_ROW:
            if not (line := again.popleft() if again else next(rest, "")):
                return
            if has_too_many_values(line, header.delimiter):
                raise HearsayError(f"line {number} of {name} has more than {MAX_VALUES:,} cells")
            taken.append(line)
            length += len(line)
            yield line

    while True:
        taken.clear()
        reader = csv.reader(
            supply(), delimiter=header.delimiter, skipinitialspace=True, strict=True
        )
        try:
            cells = next(reader, None)
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            cells = _typed_cells(taken[0], header)
        if not taken:
            return
        if len(header.names) == 1 and len(cells or ()) != 1:  # A list of texts needs no quoting.
            cells = ["".join(taken)]
        yield number, "".join(taken), cells
        number += len(taken)


def _typed_cells(line: str, header: Header) -> list[str] | None:
    """Split a line that was typed without quoting, and whose text starts with a quotation mark."""
    cells = [cell.strip() for cell in line.split(header.delimiter)]
    if len(cells) != len(header.names):
        return None
    return [cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in cells]
