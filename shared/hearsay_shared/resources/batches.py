"""Batches that are bounded by their size as well as by their length."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from more_itertools import constrained_batches

T = TypeVar("T")

MAX_BATCH_SIZE = 4_000_000
"""A batch holds about this many characters or bytes. As JSON, it can be six times as large."""


def bounded(
    items: Iterable[T], size_of: Callable[[T], int], most: int | None = None
) -> Iterator[tuple[T, ...]]:
    """Yield the items in order, `most` at a time or fewer. An oversized item comes alone."""
    return constrained_batches(items, MAX_BATCH_SIZE, most, size_of, strict=False)
