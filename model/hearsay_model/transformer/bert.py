"""The first layers of a BERT, with their weights rounded for integer arithmetic.

A GPU gets the same rounded weights as a CPU, so that the two give nearly the same vectors.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from huggingface_hub import snapshot_download
from huggingface_hub.utils.tqdm import disable_progress_bars
from numpy.typing import NDArray
from safetensors import safe_open
from scipy.linalg import hadamard
from tokenizers import Tokenizer

from hearsay_model.bundle import EncoderSettings
from hearsay_model.transformer import Vectors, from_hub

_FILES = _CONFIG, _TOKENIZER, _WEIGHTS = "config.json", "tokenizer.json", "model.safetensors"
# AVX2 adds two products of bytes in 16 bits, which larger weights could overflow.
_LARGEST_STEP = 64
ROTATION = (hadamard(32) / np.sqrt(32)).astype(np.float32)
"""A few of BERT's columns are huge, and would leave the others little of a byte's range. This
spreads each over its block of columns before any rounding. It is its own inverse."""


@dataclass(frozen=True)
class Linear:
    """Computes `rotate(x) @ (steps * step_sizes) + bias`."""

    steps: NDArray[np.int8]
    step_sizes: Vectors
    bias: Vectors

    @classmethod
    def rounded(cls, weight: Vectors, bias: Vectors) -> "Linear":
        matrix = _rotate(weight).T
        step_sizes = np.abs(matrix).max(0).clip(1e-12) / _LARGEST_STEP
        return cls((matrix / step_sizes).round().astype(np.int8, order="C"), step_sizes, bias)

    @property
    def weight(self) -> Vectors:
        """[output, input], for an input that is not rotated."""
        return _rotate((self.steps * self.step_sizes).T)


def _rotate(rows: Vectors) -> Vectors:
    blocks: Vectors = rows.reshape(-1, len(ROTATION)) @ ROTATION
    return blocks.reshape(rows.shape)


@dataclass(frozen=True)
class Norm:
    weight: Vectors
    bias: Vectors


class Layer(NamedTuple):
    query_key_value: Linear
    merge: Linear
    merge_norm: Norm
    expand: Linear
    contract: Linear
    contract_norm: Norm


@dataclass(frozen=True)
class Bert:
    """A text's vector is the mean of the last of these layers' token vectors."""

    revision: str | None
    tokenizer: Tokenizer
    word_pieces: Vectors
    positions: Vectors
    first_norm: Norm
    layers: Sequence[Layer]
    heads: int
    epsilon: float

    @classmethod
    def load(cls, settings: EncoderSettings) -> "Bert":
        return from_hub(settings.name, partial(_load, settings))

    @property
    def columns(self) -> int:
        return int(self.word_pieces.shape[1])

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return [each.ids for each in self.tokenizer.encode_batch_fast(list(texts))]


def _load(settings: EncoderSettings, cache_only: bool) -> Bert:
    folder, revision = Path(settings.name), None
    if not folder.is_dir():
        disable_progress_bars()  # Several processes can be loading at once.
        snapshot = snapshot_download(
            settings.name,
            revision=settings.revision,
            allow_patterns=list(_FILES),
            local_files_only=cache_only,
        )
        folder, revision = Path(snapshot), Path(snapshot).name
    config = json.loads((folder / _CONFIG).read_bytes())
    if (config["model_type"], config["hidden_act"]) != ("bert", "gelu"):
        raise ValueError("only a BERT can be cut to its first layers")
    tokenizer = Tokenizer.from_buffer((folder / _TOKENIZER).read_bytes())
    tokenizer.no_padding()
    tokenizer.enable_truncation(config["max_position_embeddings"])

    # As a tensor, this large table stays in the file, where all processes share it.
    with safe_open(folder / _WEIGHTS, "pt") as mapped:
        word_pieces = mapped.get_tensor("embeddings.word_embeddings.weight").float().numpy()
    with safe_open(folder / _WEIGHTS, "numpy") as file:

        def read(*parts: str) -> Vectors:
            return np.asarray(file.get_tensor(".".join(parts)), np.float32)

        embeddings = partial(read, "embeddings")
        return Bert(
            revision=revision,
            tokenizer=tokenizer,
            word_pieces=word_pieces,
            positions=embeddings("position_embeddings.weight")
            + embeddings("token_type_embeddings.weight")[0],
            first_norm=Norm(embeddings("LayerNorm.weight"), embeddings("LayerNorm.bias")),
            layers=[
                _layer(partial(read, f"encoder.layer.{number}"))
                for number in range(settings.layers or 0)
            ],
            heads=config["num_attention_heads"],
            epsilon=config["layer_norm_eps"],
        )


def _layer(read: Callable[[str, str], Vectors]) -> Layer:
    def pair(*names: str) -> tuple[Vectors, Vectors]:
        weights, biases = ([read(name, kind) for name in names] for kind in ("weight", "bias"))
        return np.concatenate(weights), np.concatenate(biases)

    attention = (f"attention.self.{part}" for part in ("query", "key", "value"))
    return Layer(
        query_key_value=Linear.rounded(*pair(*attention)),
        merge=Linear.rounded(*pair("attention.output.dense")),
        merge_norm=Norm(*pair("attention.output.LayerNorm")),
        expand=Linear.rounded(*pair("intermediate.dense")),
        contract=Linear.rounded(*pair("output.dense")),
        contract_norm=Norm(*pair("output.LayerNorm")),
    )
