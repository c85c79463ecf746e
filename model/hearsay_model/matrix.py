"""The network's input: a matrix for each leg, with a row for each post."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hearsay_shared.labels import Kind
from hearsay_shared.scores import Quote

Floats = NDArray[np.floating]
Rows = Sequence[int] | NDArray[np.integer]


@dataclass(frozen=True, slots=True)
class Matrix:
    """A leg's values, with a row for each post. All are finite: a missing one is 0, and marked."""

    values: Floats
    missing: NDArray[np.bool_]

    @classmethod
    def of(
        cls, rows: Sequence[Sequence[float | None]] | Floats, dtype: DTypeLike = np.float32
    ) -> "Matrix":
        """Build a matrix from rows in which None or NaN stands for a missing value."""
        values = np.array(rows, dtype)
        missing = ~np.isfinite(values)
        values[missing] = 0
        return cls(values, missing)

    @classmethod
    def join(cls, parts: Sequence["Matrix"], axis: int = 0) -> "Matrix":
        return cls(
            np.concatenate([part.values for part in parts], axis),
            np.concatenate([part.missing for part in parts], axis),
        )

    def take(self, rows: Rows) -> "Matrix":
        """Return a copy of some rows."""
        return Matrix(self.values.take(rows, axis=0), self.missing.take(rows, axis=0))


@dataclass(frozen=True, slots=True)
class Features:
    """A window's matrices by leg, with the language, kind and quote of its source."""

    post_ids: tuple[str, ...]
    matrices: dict[str, Matrix]
    language: str
    kind: Kind | None = None
    quote: Quote | None = None
