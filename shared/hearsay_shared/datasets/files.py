"""The files of a folder or of a tar archive, read alike. Nothing is ever unpacked to disk."""

import lzma
import os
import tarfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from hearsay_shared.errors import HearsayError
from hearsay_shared.limits import Allowance

MAX_FILE_BYTES = 1_000_000

Parts = tuple[str, ...]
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
    try:
        with tarfile.open(path) as archive:
            _read_to_end(archive, Allowance(str(path), path))
            declared = Allowance(str(path), path)  # A sparse file is larger than it is stored.
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # It would keep them all.
                declared.spend(member.size)
                parts = PurePosixPath(member.name).parts
                if member.isfile() and wanted(parts) and (content := archive.extractfile(member)):
                    yield parts, content.read(MAX_FILE_BYTES + 1)
            _check_end_marker(archive)
    except _DAMAGE as error:
        raise HearsayError(f"{path} is cut off or damaged; download it again") from error


def _read_to_end(archive: tarfile.TarFile, allowance: Allowance) -> None:
    """Have the decompressor check the whole file, which is far quicker than parsing it."""
    start = archive.fileobj.tell()
    while chunk := archive.fileobj.read(1 << 20):
        allowance.spend(len(chunk))
    archive.fileobj.seek(start)


def _check_end_marker(archive: tarfile.TarFile) -> None:
    """tarfile stops without a word at a header that is broken or absent."""
    if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("no end-of-archive marker")
