"""A list that is kept on disk."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Generic, TypeVar

from hearsay_shared.errors import using_temporary_folder
from hearsay_shared.resources.batches import MAX_BATCH_SIZE

T = TypeVar("T")

_CHUNK = 2_000


class Spool(Generic[T]):
    """A list on disk, which is filled and then read in order, any number of times.

    Its file has no name, so no other program can open it, and no crash can leave it behind.
    """

    def __init__(self, size_of: Callable[[T], int]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (`close` does it)
        self._starts: list[int] = []
        self._last: list[T] = []
        self._size_of, self._size = size_of, 0

    def append(self, item: T) -> None:
        """Add an item. Raise HearsayError if the temporary folder is full."""
        self._last.append(item)
        self._size += self._size_of(item)
        if len(self._last) < _CHUNK and self._size < MAX_BATCH_SIZE:
            return
        with using_temporary_folder():
            self._starts.append(self._file.seek(0, 2))
            pickle.dump(self._last, self._file)
            self._file.flush()
        self._last, self._size = [], 0

    def __iter__(self) -> Iterator[T]:
        for start in self._starts:
            self._file.seek(start)
            yield from pickle.load(self._file)
        yield from self._last

    def close(self) -> None:
        with suppress(OSError):  # On a full disk, closing repeats the write that failed.
            self._file.close()
