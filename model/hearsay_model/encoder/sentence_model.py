"""The encoder as a sentence-transformers model. Importing this takes seconds."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from more_itertools import chunked
from sentence_transformers import SentenceTransformer
from sentence_transformers.base.modules import Dense, Normalize
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers.utils import logging as transformers_logging

from hearsay_model.devices import in_parts_that_fit
from hearsay_model.encoder.readings import LOGITS, MARKS, Readings, Vectors
from hearsay_model.encoder.weights import LEARNED, EncoderWeights
from hearsay_shared.errors import HearsayError, first_line

_CPU_BATCH_SIZE = 32
_GPU_BATCH_SIZE = 1_024


class SentenceModel(nn.Module):
    """The encoder in torch, as a GPU, fine-tuning and the export to ONNX use it."""

    def __init__(self, weights: EncoderWeights, device: torch.device) -> None:
        super().__init__()
        self.revision = weights.revision()
        self.model = _load_published(weights, self.revision, device)
        self.revision = self.revision or self.network.config._commit_hash
        # The tokenizer is copied, since the model leaves padding switched on in its own.
        self.tokenizer = Tokenizer.from_str(self.model.tokenizer.backend_tokenizer.to_str())
        self.tokenizer.no_padding()
        if most_tokens := self.model.max_seq_length:
            self.tokenizer.enable_truncation(most_tokens)
        # The embeddings are never tuned, which keeps a third of the weights out of the bundle.
        embeddings = self.network.get_input_embeddings().weight.requires_grad_(False)
        self.word_pieces: Vectors = embeddings.float().cpu().numpy()
        self.heads: tuple[Dense, Dense] | None = None
        if weights.file and weights.settings.tuning:
            self.add_heads()
            self._load_tuned(weights.file, weights.settings.tuning.sha256)
        self.eval()

    @property
    def network(self) -> Any:
        """The underlying model of the `transformers` library."""
        return self.model[0].auto_model

    def add_heads(self) -> None:
        columns = self.model.get_embedding_dimension() or 0
        of_text = Dense(columns, LOGITS, activation_function=None, module_output_name="logits")
        of_tokens = Dense(
            self.network.config.hidden_size,
            len(MARKS),
            activation_function=None,
            module_input_name="token_embeddings",
            module_output_name="marks",
        )
        self.heads = of_text, of_tokens
        for module in (Normalize(), *self.heads):
            self.model.append(module.to(self.model.device))

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, ...]:
        """Return the vectors, and with heads also the logits and each token's marks."""
        found = self.model({"input_ids": input_ids, "attention_mask": attention_mask})
        return tuple(
            found[key] for key in ("sentence_embedding", "logits", "marks") if key in found
        )

    def read(self, texts: Sequence[str]) -> Readings:
        size = _GPU_BATCH_SIZE if self.model.device.type == "cuda" else _CPU_BATCH_SIZE
        order = np.argsort([len(text) for text in texts], kind="stable")
        parts = []
        for batch in chunked((texts[at] for at in order), size):
            parts += in_parts_that_fit(self._read, batch)
        return Readings.join(parts).take(np.argsort(order))

    def pad(self, ids: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """Return the arguments for `forward`."""
        padded = self.model.tokenizer.pad(
            {"input_ids": ids}, padding_side="right", return_tensors="pt"
        ).to(self.model.device)
        return padded["input_ids"], padded["attention_mask"]

    def pack(self, learned: bytes) -> bytes:
        """Return the content of a bundle's encoder file."""
        tensors = {name: weights.detach().cpu().half() for name, weights in self._tuned().items()}
        digests = torch.from_numpy(np.frombuffer(learned, np.uint8).copy())
        return safetensors.torch.save({**tensors, LEARNED: digests})

    @torch.inference_mode()
    def _read(self, texts: Sequence[str]) -> Readings:
        if self.heads is None:
            vectors = self.model.encode(list(texts), batch_size=len(texts), show_progress_bar=False)
            return Readings.of_vectors(np.asarray(vectors, np.float32))
        encodings = self.tokenizer.encode_batch(list(texts))
        outputs = self(*self.pad([each.ids for each in encodings]))
        return Readings.of_tokens(
            texts, encodings, [each.float().cpu().numpy() for each in outputs]
        )

    def _tuned(self) -> dict[str, Tensor]:
        """Return the tuned weights, under names that do not depend on the library's version."""
        assert self.heads is not None
        modules = {"transformer": self.network, "text": self.heads[0], "tokens": self.heads[1]}
        between = [each for each in list(self.model)[1:-2] if list(each.parameters())]
        modules |= {f"dense{place}": each for place, each in enumerate(between)}
        return {
            f"{part}.{name}": weights
            for part, module in modules.items()
            for name, weights in module.named_parameters()
            if weights.requires_grad and not name.startswith("pooler.")
        }

    @torch.no_grad()
    def _load_tuned(self, file: Path, sha256: str) -> None:
        content = file.read_bytes()
        if hashlib.sha256(content).hexdigest() != sha256:
            raise HearsayError(f"{file} has changed since the model was opened")
        stored, wanted = safetensors.torch.load(content), self._tuned()
        del stored[LEARNED]
        if {k: v.shape for k, v in stored.items()} != {k: v.shape for k, v in wanted.items()}:
            raise HearsayError(f"the weights in {file} do not fit their sentence encoder")
        for name, weights in wanted.items():
            weights.copy_(stored[name])


def _load_published(
    weights: EncoderWeights, revision: str | None, device: torch.device
) -> SentenceTransformer:
    name, layers = weights.settings.name, weights.settings.layers
    transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    transformers_logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    # The cache comes first, since the hub's client asks the network even for a model that it has.
    for cache_only in (True, False):
        try:
            model = SentenceTransformer(
                name,
                revision=revision,
                device=str(device),
                local_files_only=cache_only,
                model_kwargs={"use_safetensors": True},
                config_kwargs={"num_hidden_layers": layers} if layers else None,
            )
        except Exception as error:  # Absent files and the hub's client raise many unrelated types.
            cause = first_line(error)
            continue
        # After an interrupted download it can load without complaint, and know no word.
        if len(model.tokenizer) > len(model.tokenizer.all_special_tokens):
            return model
        cause = "its vocabulary is missing"
    raise HearsayError(f"cannot load the sentence encoder {name}: {cause}")
