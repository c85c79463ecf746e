"""Text to vectors: a transformer, and the far cheaper mean of its word-piece vectors."""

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

from hearsay_model.bundle import EncoderSettings, Replies
from hearsay_model.text.words import CACHED_WORDS
from hearsay_model.transformer import Embed, Vectors, Vocabulary
from hearsay_model.transformer.bert import Bert
from hearsay_model.transformer.bert_cpu import CpuBert
from hearsay_model.transformer.bert_gpu import GpuBert
from hearsay_shared.errors import HearsayError


class Encoder:
    """Loading downloads the transformer once; after that it needs no network.

    With a `cache` folder, the same list of texts goes through the transformer only once.
    """

    def __init__(
        self, settings: EncoderSettings, device: torch.device, cache: Path | None = None
    ) -> None:
        self._replies = settings.replies
        self._cache = cache
        vocabulary, self._embed = _load(settings, device)
        self.revision = vocabulary.revision
        self._word_pieces, tokenizer = vocabulary.word_pieces, vocabulary.tokenizer
        self._pieces_of = lru_cache(CACHED_WORDS)(
            lambda word: array("i", tokenizer.encode(word, add_special_tokens=False).ids).tobytes()
        )
        self._columns = vocabulary.columns
        if self._replies is Replies.WORD_PIECES:
            self._columns = max(self._columns, self._word_pieces.shape[1])

    def encode(self, texts: Sequence[str], is_source: Sequence[bool]) -> Vectors:
        """One vector of length 1 for each text, padded with zeros if the two kinds differ."""
        vectors = np.zeros((len(texts), self._columns), dtype=np.float32)
        deep = np.array(is_source, dtype=np.bool_) | (self._replies is Replies.TRANSFORMER)
        for chosen, embed in ((deep, self._transform), (~deep, self._add_word_pieces)):
            if chosen.any():
                places: dict[str, int] = {}  # A breaking story brings many copies of one text.
                rows = [places.setdefault(text, len(places)) for text in compress(texts, chosen)]
                part = embed(list(places))[rows]
                lengths = np.linalg.norm(part, axis=1, keepdims=True).clip(1e-12)
                vectors[chosen, : part.shape[1]] = part / lengths
        return vectors

    def _transform(self, texts: Sequence[str]) -> Vectors:
        if self._cache is None:
            return self._embed(texts)
        # A sample's vector stands for the weights and the settings, whatever they are named.
        sample = self._embed(["A sample."]).round(3).tolist()
        file = self._cache / hashlib.sha256(json.dumps([sample, texts]).encode()).hexdigest()
        with suppress(OSError, SafetensorError):  # An absent or damaged file is made again.
            return load_file(file)["vectors"]
        vectors = self._embed(texts)
        try:
            self._cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.write_bytes(save({"vectors": vectors}))
        except OSError as error:
            raise HearsayError(f"cannot keep vectors in {self._cache}: {error.strerror}") from error
        return vectors

    def _add_word_pieces(self, texts: Sequence[str]) -> Vectors:
        pieces = [b"".join(map(self._pieces_of, text.split())) for text in texts]
        ids = np.frombuffer(b"".join(pieces), np.intc)
        starts = np.cumsum([0, *map(len, pieces)]) // ids.itemsize
        shape = len(texts), len(self._word_pieces)
        counts = csr_array((np.ones(len(ids), np.float32), ids, starts), shape)
        sums: Vectors = counts @ self._word_pieces
        return sums


def _load(settings: EncoderSettings, device: torch.device) -> tuple[Vocabulary, Embed]:
    if settings.layers is None:
        from hearsay_model.transformer.whole import WholeTransformer  # It takes seconds.

        whole = WholeTransformer(settings, device)
        return whole, whole.embed
    bert = Bert.load(settings)
    return bert, (GpuBert(bert, device) if device.type == "cuda" else CpuBert(bert)).embed
