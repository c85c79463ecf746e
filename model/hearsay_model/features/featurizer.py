"""The featurizer, which turns windows into the matrices that the network reads."""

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
    """A set of legs with bounded caches, so that a post in many windows is measured once."""

    def __init__(self, legs: Sequence[Leg], models: TextModels) -> None:
        self._legs = legs
        self.models = models
        # The caches are separate, so that a flood of cheap replies cannot evict sources.
        self._sources: LRUCache[tuple[str, int], np.void] = LRUCache(CACHED_SOURCES)
        self._replies: LRUCache[tuple[str, int], np.void] = LRUCache(CACHED_REPLIES)
        self._facts: LRUCache[str, SourceFacts] = LRUCache(CACHED_SOURCES)

    @classmethod
    def for_bundle(cls, bundle: Bundle, device: str = "auto") -> "Featurizer":
        """Build a bundle's featurizer, or raise HearsayError if its features differ from ours."""
        expected = bundle.settings.legs
        legs = choose_legs([spec.name for spec in expected])
        _, stance = unpack(bundle)
        models = TextModels(Encoder(EncoderWeights.of(bundle), pick_device(device)), stance)
        if _layout(specs_of(legs, models)) != _layout(expected):
            raise HearsayError(
                f"model {bundle.version} was made for other features than this Hearsay computes"
            )
        return cls(legs, models)

    def featurize(self, windows: Sequence[Window]) -> list[Features]:
        positions: dict[Post, int] = {}
        picks = [[positions.setdefault(post, len(positions)) for post in each] for each in windows]
        if not positions:
            return []
        table = self._table(list(positions))
        facts = self._source_facts([window[0].text for window in windows])
        return [
            table.features(window, np.array(pick), facts[window[0].text])
            for window, pick in zip(windows, picks, strict=True)
        ]

    def _source_facts(self, texts: list[str]) -> dict[str, SourceFacts]:
        known = {text: self._facts[text] for text in texts if text in self._facts}
        new = [text for text in dict.fromkeys(texts) if text not in known]
        found = dict(zip(new, facts_of_sources(new, self.models.encoder), strict=True))
        self._facts.update(found)
        return known | found

    def _table(self, posts: list[Post]) -> PostTable:
        caches = [self._sources if post.is_source else self._replies for post in posts]
        keys = [(post.id, hash(post)) for post in posts]  # As a key, a post would outweigh its row.
        rows = {at: caches[at][key] for at, key in enumerate(keys) if key in caches[at]}
        if new := [at for at in range(len(posts)) if at not in rows]:
            measured = PostTable.measure(self._legs, [posts[at] for at in new], self.models)
            for at, row in zip(new, measured.rows(), strict=True):
                rows[at] = caches[at][keys[at]] = row
        return PostTable.of_rows(self._legs, [rows[at] for at in range(len(posts))])


def load_dictionaries() -> None:
    """Load the lexicons and the language model now, so that no live post waits for them."""
    handcrafted.measure_text(text := "A first post.")
    language_of(text)


def _layout(legs: Sequence[LegSpec]) -> list[tuple[str, int, list[str]]]:
    """Return what must match a bundle. Labels are left out, since they can be reworded."""
    return [(leg.name, leg.columns, [each.name for each in leg.features]) for leg in legs]
