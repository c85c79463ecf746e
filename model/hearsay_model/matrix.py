"""A leg's input for one window."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearsay_shared.labels import Kind
from hearsay_shared.scores import Quote

Floats = NDArray[np.floating]
Rows = Sequence[int] | NDArray[np.integer]


@dataclass(frozen=True, slots=True)
class Matrix:
    """One row for each post. Values are always finite: a missing one is 0, and is marked."""

    values: Floats
    missing: NDArray[np.bool_]

    @classmethod
    def of(cls, rows: Sequence[Sequence[float | None]] | Floats) -> "Matrix":
        """Build a matrix from rows in which None or NaN stands for a missing value."""
        values = np.array(rows, dtype=np.float32)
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
        """A copy of some rows."""
        return Matrix(self.values.take(rows, axis=0), self.missing.take(rows, axis=0))


@dataclass(frozen=True, slots=True)
class Features:
    """What the network reads of a window: a matrix for each leg, by name."""

    post_ids: tuple[str, ...]
    matrices: dict[str, Matrix]
    language: str
    kind: Kind | None = None
    quote: Quote | None = None
    """These three are the source's."""
