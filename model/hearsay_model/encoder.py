"""Text to vectors: a sentence transformer, and the far cheaper mean of its word-piece vectors."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer
from torch.nn import functional
from transformers.utils import logging as transformers_logging

from hearsay_model.bundle import EncoderSettings, Replies
from hearsay_shared.errors import HearsayError, first_line


class Encoder:
    """Loading downloads the transformer once; after that it needs no network.

    With a `cache` folder, the same list of texts goes through the transformer only once.
    """

    def __init__(
        self, settings: EncoderSettings, device: torch.device, cache: Path | None = None
    ) -> None:
        self._replies = settings.replies
        self._prompt = settings.prompt
        self._cache = cache
        self._transformer = _load(settings, device)
        network: Any = self._transformer[0].auto_model
        self.revision: str | None = network.config._commit_hash
        self._word_pieces: torch.Tensor = network.get_input_embeddings().weight.detach()
        # A copy, since the transformer leaves padding switched on in its own.
        self._tokenizer = Tokenizer.from_str(self._transformer.tokenizer.backend_tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._columns = self._transformer.get_embedding_dimension() or 0
        if settings.early_layer is not None:
            network.config.output_hidden_states = True
            self._transformer.append(_AddEarlyLayer(settings.early_layer))
            self._columns += network.config.hidden_size
        if self._replies is Replies.WORD_PIECES:
            self._columns = max(self._columns, self._word_pieces.shape[1])

    def encode(self, texts: Sequence[str], is_source: Sequence[bool]) -> NDArray[np.float32]:
        """One vector of length 1 for each text, padded with zeros if the two kinds differ."""
        vectors = np.zeros((len(texts), self._columns), dtype=np.float32)
        deep = np.array(is_source, dtype=np.bool_) | (self._replies is Replies.TRANSFORMER)
        for chosen, embed in ((deep, self._transform), (~deep, self._average_word_pieces)):
            if chosen.any():
                part = embed(list(compress(texts, chosen)))
                vectors[chosen, : part.shape[1]] = functional.normalize(part.float()).cpu().numpy()
        return vectors

    def _transform(self, texts: list[str]) -> torch.Tensor:
        if self._cache is None:
            return self._run_transformer(texts)
        # A sample's vector stands for the weights and the settings, whatever they are named.
        sample = self._run_transformer(["A sample."]).round(decimals=3).tolist()
        file = self._cache / hashlib.sha256(json.dumps([sample, texts]).encode()).hexdigest()
        with suppress(OSError, SafetensorError):  # An absent or damaged file is made again.
            return load_file(file)["vectors"]
        vectors = self._run_transformer(texts)
        try:
            self._cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.write_bytes(save({"vectors": vectors}))
        except OSError as error:
            raise HearsayError(f"cannot keep vectors in {self._cache}: {error.strerror}") from error
        return vectors

    def _run_transformer(self, texts: list[str]) -> torch.Tensor:
        return self._transformer.encode(
            texts, prompt=self._prompt or None, convert_to_tensor=True, show_progress_bar=False
        )

    def _average_word_pieces(self, texts: list[str]) -> torch.Tensor:
        pieces = [row.ids for row in self._tokenizer.encode_batch(texts, add_special_tokens=False)]
        indices = partial(torch.tensor, dtype=torch.long, device=self._word_pieces.device)
        ids = indices([piece for row in pieces for piece in row])
        starts = indices([0, *map(len, pieces[:-1])]).cumsum(0)
        return functional.embedding_bag(ids, self._word_pieces, starts, mode="mean")


class _AddEarlyLayer(torch.nn.Module):
    """Extends the sentence vector with the mean of an early layer's token vectors.

    The sentence vector is trained to keep the meaning and drop the phrasing, but phrasing is much
    of what marks a rumor on a new topic. The same pass has it for free.
    """

    def __init__(self, layer: int) -> None:
        super().__init__()
        self._layer = layer

    def forward(self, features: dict[str, Any]) -> dict[str, Any]:
        layers = features["all_layer_embeddings"]
        tokens = layers[min(self._layer, len(layers) - 1)]
        early = (tokens * features["attention_mask"].unsqueeze(-1)).sum(1)
        parts = [functional.normalize(part) for part in (features["sentence_embedding"], early)]
        features["sentence_embedding"] = torch.cat(parts, dim=1)
        return features


def _load(settings: EncoderSettings, device: torch.device) -> SentenceTransformer:
    """Try the cache alone first: the hub's client asks the network even for a cached revision."""
    transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    for cache_only in (True, False):
        try:
            transformer = SentenceTransformer(
                settings.name,
                revision=settings.revision,
                device=str(device),
                local_files_only=cache_only,
                model_kwargs={"use_safetensors": True},
            )
        except Exception as error:  # Absent files and the hub's client raise many unrelated types.
            cause = first_line(error)
            continue
        # After an interrupted download it can load without complaint, and know no word.
        if len(transformer.tokenizer) > len(transformer.tokenizer.all_special_tokens):
            return transformer
        cause = "its vocabulary is missing"
    raise HearsayError(f"cannot load the sentence encoder {settings.name}: {cause}")
