"""The rows of a CSV file as people save it."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hearsay_shared.datasets.text_file import as_bytes
from hearsay_shared.errors import DeadLetter, HearsayError
from hearsay_shared.formats.plain import Row
from hearsay_shared.formats.plain_columns import REQUIRED, find_columns, repeated_column

_DELIMITERS = ",;\t|"
_LONGEST_HEADER = 20_000
_NOT_TEXT = re.compile("[\udc80-\udcff]")


class Header(NamedTuple):
    line: int
    """Counted from 1."""
    delimiter: str
    names: list[str]

    @property
    def missing(self) -> list[str]:
        columns = find_columns(self.names)
        return [each for each in REQUIRED if each not in columns]


def find_header(lines: Sequence[str]) -> Header | None:
    """The first of the lines that name the most required columns, if any names one."""
    candidates = (
        Header(number, delimiter, names)
        for number, line in enumerate(lines, 1)
        if len(line) <= _LONGEST_HEADER
        for delimiter in _DELIMITERS
        for names in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    )
    best = min(candidates, key=lambda header: len(header.missing), default=None)
    return best if best and len(best.missing) < len(REQUIRED) else None


def read_rows(lines: Sequence[str], header: Header, name: str) -> Iterator[Row | DeadLetter]:
    """The rows below the header. Empty ones and repeats of the header are passed over."""
    if repeated := repeated_column(header.names):
        raise HearsayError(f"{name} has two columns named {repeated}")
    columns = find_columns(header.names)
    for start, end, cells in _split(lines, header):
        location, text = f"{name}, line {start + 1}", "".join(lines[start:end])
        if _NOT_TEXT.search(text):
            raise HearsayError(f"{location} is not UTF-8; save the file as CSV UTF-8")
        if cells is None:
            problem = "a quotation mark is not closed, or a cell is too long"
        elif not "".join(cells).strip() or _is_header(cells, columns):
            continue
        elif "".join(cells[len(header.names) :]).strip():
            problem = "the row has more cells than the header; put its text in quotation marks"
        else:
            known = {column: cells[at] for column, at in columns.items() if at < len(cells)}
            yield Row(location, as_bytes(text), known)
            continue
        yield DeadLetter("reader", location, problem, as_bytes(text))


def _is_header(cells: list[str], columns: dict[str, int]) -> bool:
    at = columns["created_at"]
    return at < len(cells) and cells[at].strip()[:1].isalpha() and find_columns(cells) == columns


def _split(lines: Sequence[str], header: Header) -> Iterator[tuple[int, int, list[str] | None]]:
    """Each row's span of lines, and its cells. A stray quotation mark costs only its own line."""
    start = header.line
    while start < len(lines):
        rest = (lines[index] for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=header.delimiter, skipinitialspace=True, strict=True)
        try:
            cells: list[str] | None = next(reader)
            end = start + reader.line_num
        except csv.Error:
            cells, end = _typed_cells(lines[start], header), start + 1
        yield start, end, cells
        start = end


def _typed_cells(line: str, header: Header) -> list[str] | None:
    """A line typed with no thought of quoting, whose text starts with a quotation mark."""
    cells = [cell.strip() for cell in line.split(header.delimiter)]
    if len(cells) != len(header.names):
        return None
    return [cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in cells]
