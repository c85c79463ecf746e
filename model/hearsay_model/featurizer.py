"""From windows to the matrices that the network reads."""

from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache

from hearsay_model.bundle import Bundle
from hearsay_model.devices import pick_device
from hearsay_model.encoder import Encoder
from hearsay_model.legs import LEGS
from hearsay_model.legs.leg import Leg, TextEncoder
from hearsay_model.matrix import Features, Matrix
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import EARLIEST, Post
from hearsay_shared.scores import LegSpec
from hearsay_shared.threads import Window

CACHED_SOURCES = 20_000
CACHED_REPLIES = 80_000


class Featurizer:
    """Measures a post once, however many windows hold it, while it stays in a bounded cache."""

    def __init__(self, legs: Sequence[Leg], encoder: TextEncoder) -> None:
        self._legs = legs
        self._encoder = encoder
        # Apart, so that a flood of cheap replies cannot evict the costly sources.
        self._sources: LRUCache[Post, list[Matrix]] = LRUCache(CACHED_SOURCES)
        self._replies: LRUCache[Post, list[Matrix]] = LRUCache(CACHED_REPLIES)

    @classmethod
    def for_bundle(cls, bundle: Bundle, device: str = "auto") -> "Featurizer":
        """Raise HearsayError unless this code and the encoder give what the bundle expects."""
        expected = bundle.settings.legs
        legs = [LEGS[spec.name] for spec in expected if spec.name in LEGS]
        featurizer = cls(legs, Encoder(bundle.settings.encoder, pick_device(device)))
        if _layout(featurizer.specs()) != _layout(expected):
            raise HearsayError(
                f"model {bundle.version} was made for other features than this Hearsay computes"
            )
        return featurizer

    def specs(self) -> tuple[LegSpec, ...]:
        """The legs with their widths, which can depend on the encoder."""
        [rows] = self._rows([Post("sample", "sample", "A sample.", EARLIEST)])
        return tuple(
            LegSpec(leg.name, leg.label, leg.tokens, row.values.shape[1], leg.features)
            for leg, row in zip(self._legs, rows, strict=True)
        )

    def featurize(self, windows: Sequence[Window]) -> list[Features]:
        positions: dict[Post, int] = {}
        picks = [[positions.setdefault(post, len(positions)) for post in each] for each in windows]
        if not positions:
            return []
        rows = self._rows(list(positions))
        tables = {
            leg.name: Matrix(
                np.concatenate([row[index].values for row in rows]),
                np.concatenate([row[index].missing for row in rows]),
            )
            for index, leg in enumerate(self._legs)
        }
        return [
            Features(
                tuple(post.id for post in window),
                {name: table.take(pick) for name, table in tables.items()},
            )
            for window, pick in zip(windows, picks, strict=True)
        ]

    def _rows(self, posts: list[Post]) -> list[list[Matrix]]:
        """For each post, a matrix of one row from each leg."""
        rows = [self._cache_for(post).get(post, []) for post in posts]
        new = [(post, row) for post, row in zip(posts, rows, strict=True) if not row]
        if new:
            matrices = [leg.measure([post for post, _ in new], self._encoder) for leg in self._legs]
            for index, (post, row) in enumerate(new):
                row.extend(matrix.take([index]) for matrix in matrices)
                self._cache_for(post)[post] = row
        return rows

    def _cache_for(self, post: Post) -> LRUCache[Post, list[Matrix]]:
        return self._sources if post.is_source else self._replies


def _layout(legs: Sequence[LegSpec]) -> list[tuple[str, int, list[str]]]:
    """All but the labels, which can be reworded without harm."""
    return [(leg.name, leg.columns, [each.name for each in leg.features]) for leg in legs]
