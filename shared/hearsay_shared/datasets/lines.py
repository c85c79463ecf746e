"""The lines of a file of posts, which can be compressed, a pipe, or standard input."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from hearsay_shared.datasets.unpacking import reading, unpacked
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import storable_name
from hearsay_shared.resources.limits import UnpackLimit

STANDARD_INPUT = Path("-")
MAX_LINE_LENGTH = 64_000_000

_LEAST_LINE = 100
"""A shorter line counts as this long, so that a flood of empty lines is soon refused too."""
_NOT_TEXT = {
    (0, b"PK\x03\x04"): "is a zip archive or a workbook; unpack it, or save it as CSV",
    (0, b"\xd0\xcf\x11\xe0"): "is a workbook; save it as CSV",
    (257, b"ustar"): "is a tar archive that is cut off or in a pipe; name a whole one's file",
}


def name_of(path: Path) -> str:
    return "stdin" if path == STANDARD_INPUT else storable_name(path.name)


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines, or raise HearsayError. A byte that is not text becomes a surrogate."""
    name, piped = name_of(path), path == STANDARD_INPUT
    with reading(path):
        opened = nullcontext(sys.stdin.buffer) if piped else path.open("rb")
        limit = UnpackLimit(name, None if piped else path)
    with opened as file, unpacked(file, name) as content:
        for line in _decode(content, name):
            limit.spend(max(len(line), _LEAST_LINE))
            yield line


def _decode(content: Any, name: str) -> Iterator[str]:
    start = content.peek(512)[:512]
    for (offset, mark), problem in _NOT_TEXT.items():
        if start.startswith(mark, offset):
            raise HearsayError(f"{name} {problem}")
    text = io.TextIOWrapper(content, json.detect_encoding(start), "surrogateescape")
    while line := text.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise HearsayError(f"{name} has a line of more than {MAX_LINE_LENGTH:,} characters")
        yield line.removeprefix("\ufeff") or "\n"  # Files joined with `cat` keep their marks.


def as_bytes(line: str) -> bytes:
    """Return a line as it was in a UTF-8 file."""
    return line.rstrip("\n").encode(errors="surrogateescape")
