"""Any sentence-transformers model, whole and as it was published."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer
from transformers.utils import logging as transformers_logging

from hearsay_model.bundle import EncoderSettings
from hearsay_model.devices import in_parts_that_fit
from hearsay_model.transformer import Vectors, from_hub

_CPU_BATCH_SIZE = 32
_GPU_BATCH_SIZE = 1_024


class WholeTransformer:
    def __init__(self, settings: EncoderSettings, device: torch.device) -> None:
        transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self._model = from_hub(settings.name, partial(_load, settings, device))
        network: Any = self._model[0].auto_model
        self.revision: str | None = network.config._commit_hash
        # A copy, since the model leaves padding switched on in its own.
        self.tokenizer = Tokenizer.from_str(self._model.tokenizer.backend_tokenizer.to_str())
        self.tokenizer.no_padding()
        embeddings = network.get_input_embeddings().weight
        self.word_pieces: Vectors = embeddings.detach().float().cpu().numpy()
        self.columns = self._model.get_embedding_dimension() or 0
        self._batch_size = _CPU_BATCH_SIZE
        if device.type == "cuda":
            self._model.half()
            self._batch_size = _GPU_BATCH_SIZE

    def embed(self, texts: Sequence[str]) -> Vectors:
        return np.concatenate(in_parts_that_fit(self._run, texts), dtype=np.float32)

    def _run(self, texts: Sequence[str]) -> Vectors:
        return self._model.encode(list(texts), batch_size=self._batch_size, show_progress_bar=False)


def _load(settings: EncoderSettings, device: torch.device, cache_only: bool) -> SentenceTransformer:
    model = SentenceTransformer(
        settings.name,
        revision=settings.revision,
        device=str(device),
        local_files_only=cache_only,
        model_kwargs={"use_safetensors": True},
    )
    # After an interrupted download it can load without complaint, and know no word.
    if len(model.tokenizer) <= len(model.tokenizer.all_special_tokens):
        raise ValueError("its vocabulary is missing")
    return model
