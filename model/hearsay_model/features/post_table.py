"""The table of measured posts, from which any window's features are put together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from hearsay_model.features.source_facts import SourceFacts
from hearsay_model.legs.leg import Leg, TextModels
from hearsay_model.matrix import Features, Matrix, Rows
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import EARLIEST, Post
from hearsay_shared.scores import LegSpec, Tokens
from hearsay_shared.threads import Window


@dataclass(frozen=True)
class PostTable:
    """A matrix for each leg, by name, with a row for each of the same posts."""

    legs: Sequence[Leg]
    matrices: dict[str, Matrix]

    @classmethod
    def measure(cls, legs: Sequence[Leg], posts: Sequence[Post], models: TextModels) -> "PostTable":
        matrices = {leg.name: leg.measure(posts, models) for leg in legs}
        for name, matrix in matrices.items():
            if matrix.values.shape[:-1] != (len(posts),):
                raise HearsayError(f"the leg {name} must measure one row for each post")
        return cls(legs, matrices)

    @classmethod
    def join(cls, parts: Sequence["PostTable"]) -> "PostTable":
        legs = parts[0].legs
        columns = {leg.name: [part.matrices[leg.name] for part in parts] for leg in legs}
        return cls(legs, {name: Matrix.join(matrices) for name, matrices in columns.items()})

    @classmethod
    def of_rows(cls, legs: Sequence[Leg], rows: Sequence[np.void]) -> "PostTable":
        table = np.array(rows)
        columns = {leg.name: table[leg.name] for leg in legs}
        return cls(legs, {name: Matrix.of(each, each.dtype) for name, each in columns.items()})

    def rows(self) -> list[np.void]:
        """Return a compact copy of each post's row: a field for each leg, with NaN for missing."""
        parts = {name: np.where(m.missing, np.nan, m.values) for name, m in self.matrices.items()}
        row_type = _row_type(*((name, part.dtype, part.shape[1:]) for name, part in parts.items()))
        return [row.copy() for row in np.fromiter(zip(*parts.values(), strict=True), row_type)]

    def features(self, window: Window, rows: Rows, facts: SourceFacts) -> Features:
        """Return the features of a window whose posts lie at `rows`."""
        matrices = {}
        for leg in self.legs:
            own = self.matrices[leg.name].take(rows)
            matrices[leg.name] = Matrix.join([own, leg.relate(window)], 1) if leg.relate else own
        return Features(tuple(post.id for post in window), matrices, *facts)


def specs_of(legs: Sequence[Leg], models: TextModels) -> tuple[LegSpec, ...]:
    """Describe the legs. A sample post is measured, since a width can depend on the encoder."""
    window = (Post("sample", "sample", "A sample.", EARLIEST),)
    sample = PostTable.measure(legs, window, models).features(window, [0], SourceFacts("")).matrices
    specs = tuple(
        LegSpec(leg.name, leg.label, leg.tokens, sample[leg.name].values.shape[1], leg.features)
        for leg in legs
    )
    for spec in specs:
        if len(spec.features) != (spec.columns if spec.tokens is Tokens.FEATURES else 0):
            raise HearsayError(
                f"the leg {spec.name} names {len(spec.features)} features and measures "
                f"{spec.columns}; a leg over features names all, and a leg over posts none"
            )
    return specs


@cache  # Rows share one type object, since a copy for each batch could outweigh its rows.
def _row_type(*fields: object) -> np.dtype[np.void]:
    return np.dtype(list(fields))
