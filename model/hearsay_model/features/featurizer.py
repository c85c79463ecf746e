"""From windows to the matrices that the network reads."""

from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache

from hearsay_model.bundle import Bundle
from hearsay_model.devices import pick_device
from hearsay_model.encoder.encoder import Encoder
from hearsay_model.encoder.weights import EncoderWeights
from hearsay_model.features.post_table import PostTable, specs_of
from hearsay_model.features.source_facts import SourceFacts, facts_of_sources
from hearsay_model.legs import choose_legs, handcrafted
from hearsay_model.legs.leg import Leg, TextModels
from hearsay_model.matrix import Features
from hearsay_model.network.weights import unpack
from hearsay_model.text.language import language_of
from hearsay_shared.errors import HearsayError
from hearsay_shared.posts import Post
from hearsay_shared.scores import LegSpec
from hearsay_shared.threads import Window

CACHED_SOURCES = 40_000
CACHED_REPLIES = 30_000


class Featurizer:
    """Measures a post once, however many windows hold it, while it stays in a bounded cache."""

    def __init__(self, legs: Sequence[Leg], tools: TextModels) -> None:
        self._legs = legs
        self.tools = tools
        # Apart, so that a flood of cheap replies cannot evict the costly sources.
        self._sources: LRUCache[tuple[str, int], bytes] = LRUCache(CACHED_SOURCES)
        self._replies: LRUCache[tuple[str, int], bytes] = LRUCache(CACHED_REPLIES)
        self._abouts: LRUCache[str, SourceFacts] = LRUCache(CACHED_SOURCES)
        self._row_type: np.dtype[np.void] | None = None

    @classmethod
    def for_bundle(cls, bundle: Bundle, device: str = "auto") -> "Featurizer":
        """Raise HearsayError unless this code and the encoder give what the bundle expects."""
        expected = bundle.settings.legs
        legs = choose_legs([spec.name for spec in expected])
        _, stance = unpack(bundle)
        tools = TextModels(Encoder(EncoderWeights.of(bundle), pick_device(device)), stance)
        if _layout(specs_of(legs, tools)) != _layout(expected):
            raise HearsayError(
                f"model {bundle.version} was made for other features than this Hearsay computes"
            )
        return cls(legs, tools)

    def featurize(self, windows: Sequence[Window]) -> list[Features]:
        positions: dict[Post, int] = {}
        picks = [[positions.setdefault(post, len(positions)) for post in each] for each in windows]
        if not positions:
            return []
        table = self._table(list(positions))
        abouts = self._about([window[0].text for window in windows])
        return [
            table.features(window, np.array(pick), abouts[window[0].text])
            for window, pick in zip(windows, picks, strict=True)
        ]

    def _about(self, texts: list[str]) -> dict[str, SourceFacts]:
        known = {text: self._abouts[text] for text in texts if text in self._abouts}
        new = [text for text in dict.fromkeys(texts) if text not in known]
        found = dict(zip(new, facts_of_sources(new, self.tools.encoder), strict=True))
        self._abouts.update(found)
        return known | found

    def _table(self, posts: list[Post]) -> PostTable:
        caches = [self._sources if post.is_source else self._replies for post in posts]
        keys = [(post.id, hash(post)) for post in posts]  # A post would outweigh its features.
        rows = [cache.get(key, b"") for cache, key in zip(caches, keys, strict=True)]
        if new := [index for index, row in enumerate(rows) if not row]:
            measured = PostTable.measure(self._legs, [posts[index] for index in new], self.tools)
            records = measured.as_records()
            if self._row_type is None:
                self._row_type = records.dtype
            records = records.astype(self._row_type, copy=False)
            for index, record in zip(new, records.view(f"V{records.itemsize}"), strict=True):
                rows[index] = caches[index][keys[index]] = bytes(record)
        return PostTable.of_records(self._legs, np.frombuffer(b"".join(rows), self._row_type))


def load_dictionaries() -> None:
    """Now, and not at the first post, which may be a live one."""
    handcrafted.measure_texts([text := "A first post."])
    language_of(text)


def _layout(legs: Sequence[LegSpec]) -> list[tuple[str, int, list[str]]]:
    """All but the labels, which can be reworded without harm."""
    return [(leg.name, leg.columns, [each.name for each in leg.features]) for leg in legs]
