"""The encoder, which makes vectors by the transformer or by the cheaper mean of word pieces."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, compress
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
    """A loaded sentence encoder.

    The first load downloads the published transformer, and later ones need no network.
    With a `cache` folder, the same list of texts goes through the transformer only once.
    """

    def __init__(
        self, weights: EncoderWeights, device: torch.device, cache: Path | None = None
    ) -> None:
        self._replies = weights.settings.replies
        self._cache = cache
        self._transformer = _load(weights, device)
        self.revision = self._transformer.revision
        self._word_pieces, tokenizer = self._transformer.word_pieces, self._transformer.tokenizer
        self._pieces_of = lru_cache(CACHED_WORDS)(
            lambda word: tokenizer.encode(word, add_special_tokens=False).ids
        )
        self._sample = self._transformer.read(["A sample."])
        self._latest: tuple[dict[str, int], Readings] = {}, self._sample
        self._columns = self._sample.vectors.shape[1]
        if self._replies is Replies.WORD_PIECES:
            self._columns = max(self._columns, self._word_pieces.shape[1])

    def encode(self, texts: Sequence[str], is_source: Sequence[bool]) -> Vectors:
        """Return a vector of length 1 for each text, padded with zeros to a common width."""
        vectors = np.zeros((len(texts), self._columns), dtype=np.float32)
        transformed = np.array(is_source, dtype=np.bool_) | (self._replies is Replies.TRANSFORMER)
        for chosen, part in (
            (transformed, self.read(list(compress(texts, transformed))).vectors),
            (~transformed, self._add_word_pieces(list(compress(texts, ~transformed)))),
        ):
            lengths = np.linalg.norm(part, axis=1, keepdims=True).clip(1e-12)
            vectors[chosen, : part.shape[1]] = part / lengths
        return vectors

    def read(self, texts: Sequence[str]) -> Readings:
        """Run the transformer. The latest batch is kept, since several legs ask for it in turn."""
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
        pieces = [list(chain(*map(self._pieces_of, text.split()))) for text in texts]
        ids, starts = np.fromiter(chain(*pieces), np.intp), np.cumsum([0, *map(len, pieces)])
        shape = len(texts), len(self._word_pieces)
        counts = csr_array((np.ones(len(ids), np.float32), ids, starts), shape)
        return np.asarray(counts @ self._word_pieces)


def _load(weights: EncoderWeights, device: torch.device) -> Transformer:
    # An encoder that runs as it was published is not exported, since not every model allows that.
    if device.type == "cpu" and (weights.settings.tuning or weights.settings.layers):
        return ExportedModel(weights)
    from hearsay_model.encoder.sentence_model import SentenceModel

    model = SentenceModel(weights, device)
    return model.half() if device.type == "cuda" else model
