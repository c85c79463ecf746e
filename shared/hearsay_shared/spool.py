"""A list that is kept on disk."""

import pickle
import tempfile
from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")

_CHUNK = 2_000


class Spool(Generic[T]):
    """Append, and then read it in order, any number of times. Its file has no name, so no other
    program can read or change it, and no crash can leave it behind."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (`close` does it)
        self._starts: list[int] = []
        self._last: list[T] = []

    def append(self, item: T) -> None:
        self._last.append(item)
        if len(self._last) == _CHUNK:
            self._starts.append(self._file.seek(0, 2))
            pickle.dump(self._last, self._file)
            self._last = []

    def __iter__(self) -> Iterator[T]:
        for start in self._starts:
            self._file.seek(start)
            yield from pickle.load(self._file)
        yield from self._last

    def close(self) -> None:
        self._file.close()
