"""The encoder in 8 bits, through ONNX Runtime, which is how a CPU runs it."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import numpy as np
import platformdirs
from joblib import cpu_count
from more_itertools import chunked, map_reduce
from tokenizers import Tokenizer

from hearsay_model.encoder.readings import Readings, Vectors
from hearsay_model.encoder.weights import EncoderWeights
from hearsay_shared.errors import HearsayError, first_line

# ONNX Runtime would otherwise send telemetry from the moment that it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

GRAPH_FILE, TOKENIZER_FILE, WORD_PIECES_FILE = "encoder.onnx", "tokenizer.json", "word_pieces.npy"
_EXPORT_VERSION = 1
"""Raise this when `export.py` changes what it writes."""
_TOKENS_AT_ONCE = 512


class ExportedModel:
    """An encoder in ONNX Runtime. Its first use on a machine exports it to the user's cache."""

    def __init__(self, weights: EncoderWeights) -> None:
        self.revision = weights.revision()
        folder = _export_once(weights, self.revision)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Its own threads spin, which starves the other stages.
        options.enable_mem_pattern = False  # It would keep a plan for each shape of batch.
        try:
            self.tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
            self.word_pieces: Vectors = np.load(folder / WORD_PIECES_FILE, mmap_mode="r")
            self._session = onnxruntime.InferenceSession(
                folder / GRAPH_FILE,
                options,
                disabled_optimizers=["SkipLayerNormFusion"],  # The fused step is the slower one.
            )
        except Exception as error:  # The three libraries raise unrelated types.
            raise HearsayError(
                f"the converted encoder is damaged; delete {folder}: {first_line(error)}"
            ) from error

    def read(self, texts: Sequence[str]) -> Readings:
        encodings = self.tokenizer.encode_batch(list(texts))
        # Texts of one length need no padding.
        by_length = map_reduce(range(len(texts)), lambda index: len(encodings[index]))
        batches: list[list[int]] = []
        for length, indexes in by_length.items():
            batches += chunked(indexes, max(_TOKENS_AT_ONCE // length, 1))

        def run(batch: list[int]) -> Readings:
            chosen = [encodings[index] for index in batch]
            ids = np.array([each.ids for each in chosen], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
            if len(outputs := self._session.run(None, inputs)) == 1:
                return Readings.of_vectors(outputs[0])
            return Readings.of_tokens([texts[index] for index in batch], chosen, outputs)

        with ThreadPoolExecutor(cpu_count()) as threads:
            parts = list(threads.map(run, batches))
        return Readings.join(parts).take(np.argsort(np.concatenate(batches)))


def _export_once(weights: EncoderWeights, revision: str | None) -> Path:
    """Return the folder of the exported encoder, and export it first if need be."""
    settings = weights.settings
    identity = settings.name, revision, settings.layers, settings.tuning and settings.tuning.sha256
    key = msgspec.json.encode([_EXPORT_VERSION, onnxruntime.__version__, *identity])
    folder = platformdirs.user_cache_path("hearsay") / "encoders" / hashlib.sha256(key).hexdigest()
    if not folder.exists():
        done = subprocess.run(
            [sys.executable, "-P", "-m", f"{__package__}.export", folder],
            input=msgspec.json.encode((settings, weights.file and str(weights.file))),
            capture_output=True,
            check=False,
        )
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise HearsayError(f"cannot convert the encoder for the CPU: {cause}")
    return folder
