"""The files of a folder or of a tar archive, read alike. Nothing is ever unpacked to disk."""

import io
import lzma
import os
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from xopen import xopen

from hearsay_shared.datasets.tar import Parts, read_tar
from hearsay_shared.errors import HearsayError
from hearsay_shared.resources.limits import UnpackLimit

MAX_FILE_BYTES = 1_000_000

_BUFFER_BYTES = 1 << 18
_DAMAGE = (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, OSError)


def holds_files(path: Path) -> bool:
    """Whether it is a folder or a tar archive."""
    try:
        return path.is_dir() or (path.is_file() and tarfile.is_tarfile(path))
    except _DAMAGE:  # Reading it as a file of posts names the cause.
        return False


def read_files(path: Path, wanted: Callable[[Parts], bool]) -> Iterator[tuple[Parts, bytes]]:
    """Yield the path and the content of each wanted file, or raise HearsayError.

    A file longer than MAX_FILE_BYTES comes cut just past that limit.
    """
    try:
        yield from _read_folder(path, wanted) if path.is_dir() else _read_archive(path, wanted)
    except OSError as error:
        raise HearsayError(f"cannot read {error.filename or path}: {error.strerror}") from error


def _read_folder(root: Path, wanted: Callable[[Parts], bool]) -> Iterator[tuple[Parts, bytes]]:
    def fail(error: OSError) -> None:
        raise error

    visited = set()
    for name, folders, files in os.walk(root.resolve(), onerror=fail, followlinks=True):
        folder = Path(name)
        real = folder.resolve()
        if real in visited:  # Links can form a loop.
            folders.clear()
            continue
        visited.add(real)
        for file in files:
            if wanted(parts := (*folder.parts, file)):
                with (folder / file).open("rb") as content:
                    yield parts, content.read(MAX_FILE_BYTES + 1)


def _read_archive(path: Path, wanted: Callable[[Parts], bool]) -> Iterator[tuple[Parts, bytes]]:
    allowance = UnpackLimit(str(path), path)
    # First the decompressor checks the whole file, which is far quicker than parsing it.
    with _unpacked(path) as stream:
        while chunk := stream.read(_BUFFER_BYTES):
            allowance.spend(len(chunk))
    with _unpacked(path) as stream:
        yield from read_tar(stream, wanted, MAX_FILE_BYTES + 1)


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        try:
            # By its descriptor it has no name, so its content alone tells the compression.
            with xopen(open(file.fileno(), "rb", closefd=False), "rb", threads=0) as stream:
                yield io.BufferedReader(stream, _BUFFER_BYTES)  # type: ignore[type-var]
        except (HearsayError, MemoryError):
            raise
        except Exception as error:  # Each of the decompressors that xopen can pick has its own.
            raise HearsayError(f"{path} is cut off or damaged; download it again") from error
