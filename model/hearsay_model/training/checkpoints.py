"""The files that a training keeps, so that it can resume after an interruption."""

import hashlib
import shutil
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from hearsay_shared.errors import HearsayError


class Checkpoints:
    """A locked folder for each piece of work. Leaving the context with no error deletes them."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._locks: dict[Path, FileLock] = {}

    def __enter__(self) -> "Checkpoints":
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        for folder, lock in self._locks.items():
            if error is None:
                shutil.rmtree(folder)
            lock.release()
        if isinstance(error, OSError):
            raise HearsayError(f"cannot write {error.filename or self._root}: {error.strerror}")

    def folder_for(self, *inputs: object) -> Path:
        """Lock and return the folder of the work that depends on exactly these inputs."""
        folder = self._root / fingerprint(*inputs)
        if folder not in self._locks:
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                (lock := FileLock(folder / "lock", blocking=False)).acquire()
            except Timeout:
                raise HearsayError("the same training is running already") from None
            self._locks[folder] = lock
        return folder


def write_atomically(file: Path, content: bytes) -> None:
    (draft := file.with_suffix(".draft")).write_bytes(content)
    draft.replace(file)


def fingerprint(*inputs: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(inputs)).hexdigest()[:32]
