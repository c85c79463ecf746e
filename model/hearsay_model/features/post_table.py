"""Posts that the legs have measured, from which any window's features can be put together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearsay_model.features.source_facts import SourceFacts
from hearsay_model.legs.leg import Leg, TextModels
from hearsay_model.matrix import Features, Matrix, Rows
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import EARLIEST, Post
from hearsay_shared.scores import LegSpec, Tokens
from hearsay_shared.threads import Window


@dataclass(frozen=True)
class PostTable:
    legs: Sequence[Leg]
    matrices: dict[str, Matrix]
    """By leg, one row for each post."""

    @classmethod
    def measure(cls, legs: Sequence[Leg], posts: Sequence[Post], tools: TextModels) -> "PostTable":
        matrices = {leg.name: leg.measure(posts, tools) for leg in legs}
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
    def of_records(cls, legs: Sequence[Leg], records: NDArray[np.void]) -> "PostTable":
        matrices = {}
        for leg in legs:
            missing = np.isnan(values := np.array(records[leg.name]))
            values[missing] = 0
            matrices[leg.name] = Matrix(values, missing)
        return cls(legs, matrices)

    def as_records(self) -> NDArray[np.void]:
        """One for each post, with a field for each leg and NaN for a missing value."""
        parts = {name: np.where(m.missing, np.nan, m.values) for name, m in self.matrices.items()}
        fields = [(name, part.dtype, part.shape[1:]) for name, part in parts.items()]
        return np.rec.fromarrays(list(parts.values()), np.dtype(fields)).view(np.ndarray)

    def features(self, window: Window, rows: Rows, about: SourceFacts) -> Features:
        """`rows` says where the window's posts are."""
        matrices = {}
        for leg in self.legs:
            own = self.matrices[leg.name].take(rows)
            matrices[leg.name] = Matrix.join([own, leg.relate(window)], 1) if leg.relate else own
        return Features(tuple(post.id for post in window), matrices, *about)


def specs_of(legs: Sequence[Leg], tools: TextModels) -> tuple[LegSpec, ...]:
    """The legs with their widths, which can depend on the encoder."""
    window = (Post("sample", "sample", "A sample.", EARLIEST),)
    matrices = (
        PostTable.measure(legs, window, tools).features(window, [0], SourceFacts("")).matrices
    )
    specs = tuple(
        LegSpec(leg.name, leg.label, leg.tokens, matrices[leg.name].values.shape[1], leg.features)
        for leg in legs
    )
    for spec in specs:
        if len(spec.features) != (spec.columns if spec.tokens is Tokens.FEATURES else 0):
            raise HearsayError(
                f"the leg {spec.name} names {len(spec.features)} features and measures "
                f"{spec.columns}; a leg over features names all, and a leg over posts none"
            )
    return specs
