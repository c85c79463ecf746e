"""Texts to vectors and readings: by the transformer, or by the far cheaper mean of word pieces."""

import hashlib
import json
from array import array
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from scipy.sparse import csr_array

from hearsay_model.bundle import Replies
from hearsay_model.encoder.exported import ExportedModel
from hearsay_model.encoder.readings import Readings, Transformer, Vectors
from hearsay_model.encoder.weights import EncoderWeights
from hearsay_model.text.words import CACHED_WORDS
from hearsay_shared.errors import HearsayError


class Encoder:
    """Loading downloads the published transformer once; after that it needs no network.

    With a `cache` folder, the same list of texts goes through the transformer only once.
    """

    def __init__(
        self, origin: EncoderWeights, device: torch.device, cache: Path | None = None
    ) -> None:
        self._replies = origin.settings.replies
        self._cache = cache
        self._transformer = _load(origin, device)
        self.revision = self._transformer.revision
        self._word_pieces, tokenizer = self._transformer.word_pieces, self._transformer.tokenizer
        self._pieces_of = lru_cache(CACHED_WORDS)(
            lambda word: array("i", tokenizer.encode(word, add_special_tokens=False).ids).tobytes()
        )
        self._sample = self._transformer.read(["A sample."])
        self._latest: tuple[dict[str, int], Readings] = {}, self._sample
        self._columns = self._sample.vectors.shape[1]
        if self._replies is Replies.WORD_PIECES:
            self._columns = max(self._columns, self._word_pieces.shape[1])

    def encode(self, texts: Sequence[str], is_source: Sequence[bool]) -> Vectors:
        """Return a vector of length 1 for each text, padded with zeros if the two ways differ."""
        vectors = np.zeros((len(texts), self._columns), dtype=np.float32)
        deep = np.array(is_source, dtype=np.bool_) | (self._replies is Replies.TRANSFORMER)
        for chosen, part in (
            (deep, self.read(list(compress(texts, deep))).vectors),
            (~deep, self._add_word_pieces(list(compress(texts, ~deep)))),
        ):
            lengths = np.linalg.norm(part, axis=1, keepdims=True).clip(1e-12)
            vectors[chosen, : part.shape[1]] = part / lengths
        return vectors

    def read(self, texts: Sequence[str]) -> Readings:
        """Run the transformer. It keeps its latest batch, which several legs ask for in turn."""
        places, readings = self._latest
        if not all(text in places for text in texts):
            # A breaking story brings many copies of one text.
            places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
            readings = self._read(list(places))
            self._latest = places, readings
        return readings.take(np.array([places[text] for text in texts], np.intp))

    def _read(self, texts: Sequence[str]) -> Readings:
        if self._cache is None:
            return self._transformer.read(texts)
        # A sample's reading stands for the weights and the settings, whatever they are named.
        sample = [part.round(3).tolist() for part in self._sample]
        file = self._cache / hashlib.sha256(json.dumps([sample, texts]).encode()).hexdigest()
        with suppress(OSError, SafetensorError):  # An absent or damaged file is made again.
            return Readings(**load_file(file))
        readings = self._transformer.read(texts)
        try:
            self._cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.write_bytes(save(readings._asdict()))
        except OSError as error:
            raise HearsayError(f"cannot keep vectors in {self._cache}: {error.strerror}") from error
        return readings

    def _add_word_pieces(self, texts: Sequence[str]) -> Vectors:
        pieces = [b"".join(map(self._pieces_of, text.split())) for text in texts]
        ids = np.frombuffer(b"".join(pieces), np.intc)
        starts = np.cumsum([0, *map(len, pieces)]) // ids.itemsize
        shape = len(texts), len(self._word_pieces)
        counts = csr_array((np.ones(len(ids), np.float32), ids, starts), shape)
        sums: Vectors = counts @ self._word_pieces
        return sums


def _load(origin: EncoderWeights, device: torch.device) -> Transformer:
    """An encoder that runs as it was published needs no export, which not every model allows."""
    if device.type == "cpu" and (origin.settings.tuning or origin.settings.layers):
        return ExportedModel(origin)
    from hearsay_model.encoder.sentence_model import SentenceModel

    model = SentenceModel(origin, device)
    return model.half() if device.type == "cuda" else model
