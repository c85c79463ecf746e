"""The bytes or lines of one input, which can be compressed, a pipe, or standard input."""

import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from hearsay_shared.errors import HearsayError, reading_from
from hearsay_shared.posts import storable_name
from hearsay_shared.resources.limits import UnpackLimit

STANDARD_INPUT = Path("-")
MAX_LINE_LENGTH = 64_000_000
NOT_UTF8 = re.compile("[\udc80-\udcff]")

_LEAST_LINE = 100
"""A shorter line counts as this long, so that a flood of empty lines is soon refused too."""
_NOT_TEXT = {
    (0, b"PK\x03\x04"): "is a zip archive or a workbook; unpack it, or save it as CSV",
    (0, b"\xd0\xcf\x11\xe0"): "is a workbook; save it as CSV",
    (257, b"ustar"): "is a tar archive that is cut off or piped; give the path of a whole archive",
}


def name_of(path: Path) -> str:
    return "stdin" if path == STANDARD_INPUT else storable_name(path.name)


@contextmanager
def unpacked(file: IO[bytes], name: str) -> Iterator[Any]:
    """Decompress the file if it is compressed, and report any failure in the block as damage."""
    try:
        with xopen(file, "rb", threads=0) as content:
            yield content
    except (HearsayError, MemoryError):
        raise
    except Exception as error:  # Each decompressor that xopen can pick has its own error type.
        raise HearsayError(f"{name} is cut off or damaged; download it again") from error


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines, or raise HearsayError. A byte that is not text becomes a surrogate."""
    name, piped = name_of(path), path == STANDARD_INPUT
    with reading_from(path):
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
