"""The plain files of a tar stream, in the ustar, GNU or pax format.

PHEME is 100,000 small files, and `tarfile` takes longer over their headers than Hearsay takes to
parse the tweets. This reads only the name, the size and the kind.
"""

import os
import zlib
from collections.abc import Callable, Iterator
from typing import IO

_BLOCK = 512
_ADLER_MODULUS = 65_521
_LONGEST_HEADER = 10_000_000
_FILES = (b"0", b"\0", b"7")
_LONG_NAME, _LONG_LINK, _PAX, _SPARSE = b"L", b"K", b"x", b"S"
_WITHOUT_CONTENT = (b"1", b"2", b"3", b"4", b"5", b"6")  # Links, devices, folders and pipes.

Parts = tuple[str, ...]


def read_tar(
    stream: IO[bytes], wanted: Callable[[Parts], bool], most_bytes: int
) -> Iterator[tuple[Parts, bytes]]:
    """Yield each wanted file's path and its first bytes. Raise ValueError at any damage."""
    extended: dict[bytes, bytes] = {}
    while (header := _read(stream, _BLOCK)) != bytes(_BLOCK):
        kind, size = header[156:157], _checked_size(header)
        if kind in (_LONG_NAME, _LONG_LINK, _PAX):
            if size > _LONGEST_HEADER:
                raise ValueError("an extended header is too long")
            content = _read(stream, size + -size % _BLOCK)[:size]
            if kind == _LONG_NAME:
                extended[b"path"] = content.rstrip(b"\0")
            elif kind == _PAX:
                extended |= _pax_records(content)
            continue
        name = os.fsdecode(extended.get(b"path") or _name(header))
        size = 0 if kind in _WITHOUT_CONTENT else _number(extended.get(b"size", b"%d" % size), 10)
        extended = {}
        more_holes = kind == _SPARSE and header[482]
        while more_holes:
            more_holes = _read(stream, _BLOCK)[504]

        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        left = size + -size % _BLOCK
        if kind in _FILES and not name.endswith("/") and wanted(parts):
            content = _read(stream, min(size, most_bytes))
            left -= len(content)
            yield parts, content
        while left:
            left -= len(_read(stream, min(left, 1 << 20)))
    if _read(stream, _BLOCK) != bytes(_BLOCK):
        raise ValueError("the end of the archive is not marked")


def _read(stream: IO[bytes], size: int) -> bytes:
    if len(content := stream.read(size)) < size:
        raise ValueError("the archive is cut off")
    return content


def _checked_size(header: bytes) -> int:
    # The checksum is the sum of the bytes, with spaces in its own place. So is half of Adler-32.
    total = zlib.adler32(header[:148] + b" " * 8 + header[156:], 0) & 0xFFFF
    if total != _number(header[148:156], 8) % _ADLER_MODULUS:
        raise ValueError("a header does not match its checksum")
    return int.from_bytes(header[125:136]) if header[124] == 0x80 else _number(header[124:136], 8)


def _number(field: bytes, base: int) -> int:
    if (number := int(field.partition(b"\0")[0].strip() or b"0", base)) < 0:
        raise ValueError("a number is negative")
    return number


def _name(header: bytes) -> bytes:
    name = header[:100].partition(b"\0")[0]
    if header[257:263] == b"ustar\0":  # GNU keeps other things where POSIX has the folder.
        return header[345:500].partition(b"\0")[0] + b"/" + name
    return name


def _pax_records(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each is `<its own length> <key>=<value>` and a line break."""
    start = 0
    while start < len(content):
        space = content.index(b" ", start)
        if (end := start + _number(content[start:space], 10)) <= space:
            raise ValueError("a record is shorter than its length")
        key, _, value = content[space + 1 : end - 1].partition(b"=")
        yield key, value
        start = end
