"""What a training keeps on disk, so that it can go on after an interruption."""

import hashlib
import shutil
import tempfile
from pathlib import Path
from types import TracebackType

import msgspec
from filelock import FileLock, Timeout

from hearsay_shared.errors import HearsayError


class Checkpoints:
    """A folder for each piece of work, named for all that the work depends on.

    Leaving the context without an error deletes them. With no `root`, they never outlast it.
    """

    def __init__(self, root: Path | None) -> None:
        self._is_temporary = root is None
        self._root = root or Path(tempfile.mkdtemp(prefix="hearsay-"))
        self._locks: dict[Path, FileLock] = {}

    def __enter__(self) -> "Checkpoints":
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        for folder, lock in self._locks.items():
            if error is None:
                shutil.rmtree(folder)
            lock.release()
        if self._is_temporary:
            shutil.rmtree(self._root)
        if isinstance(error, OSError):
            raise HearsayError(f"cannot write {error.filename or self._root}: {error.strerror}")

    def folder_for(self, *inputs: object) -> Path:
        folder = self._root / fingerprint(*inputs)
        if folder not in self._locks:
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = FileLock(folder / "lock", blocking=False)
            try:
                lock.acquire()
            except Timeout:
                raise HearsayError("the same training is running already") from None
            self._locks[folder] = lock
        return folder

    @staticmethod
    def write(file: Path, content: bytes) -> None:
        """Write a file whole or not at all."""
        (draft := file.with_suffix(".draft")).write_bytes(content)
        draft.replace(file)


def fingerprint(*inputs: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(inputs)).hexdigest()[:32]
