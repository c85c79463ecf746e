"""The program that converts an encoder for ONNX Runtime. `exported.py` starts it.

Its argument is the folder to write, and standard input names the weights. It has its own process,
since its imports take hundreds of megabytes that a worker would never get back.
"""

import shutil
import sys
from pathlib import Path

import msgspec
import numpy as np
from filelock import FileLock

from hearsay_model.bundle import EncoderSettings
from hearsay_model.encoder import exported
from hearsay_model.encoder.weights import EncoderWeights
from hearsay_shared.errors import HearsayError

_BLOCK = 32
_IN_INTEGERS = 4
"""The accuracy level at which ONNX Runtime also rounds the activations to 8 bits."""


def export(weights: EncoderWeights, folder: Path) -> None:
    """Write the files that `ExportedModel` reads.

    Each block of a token's values is rounded on a scale of its own, so a text's reading does not
    depend on the rest of its batch. The runtime's dynamic quantizer has one scale for a batch.
    """
    import torch
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    from hearsay_model.encoder.sentence_model import SentenceModel

    model = SentenceModel(weights, torch.device("cpu"))
    model.network.set_attn_implementation("eager")
    sample = model.pad([model.tokenizer.encode(text).ids for text in ("A sample.", "A")])
    axes = {0: "text", 1: "token"}
    program = torch.onnx.export(model, sample, dynamic_shapes=(axes, axes), verbose=False)
    assert program is not None
    graph = program.model_proto
    # The heads are small, and rounding them would move a score the most.
    small = {each.name for each in graph.graph.initializer if min(each.dims, default=0) < _BLOCK}
    quantizer = MatMulNBitsQuantizer(
        graph,
        bits=8,
        block_size=_BLOCK,
        is_symmetric=True,
        accuracy_level=_IN_INTEGERS,
        nodes_to_exclude=[node.name for node in graph.graph.node if small & set(node.input)],
    )
    quantizer.process()
    # In a file of their own, the weights are mapped, and so shared between processes.
    quantizer.model.save_model_to_file(str(folder / exported.GRAPH_FILE), True)
    model.tokenizer.save(str(folder / exported.TOKENIZER_FILE))
    np.save(folder / exported.WORD_PIECES_FILE, model.word_pieces)


def main(folder: Path) -> None:
    settings, file = msgspec.json.decode(sys.stdin.read(), type=tuple[EncoderSettings, str | None])
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):  # Several workers can start at once.
        if not folder.exists():
            shutil.rmtree(draft := folder.with_suffix(".draft"), ignore_errors=True)
            draft.mkdir()
            export(EncoderWeights(settings, Path(file) if file else None), draft)
            draft.rename(folder)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except HearsayError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"cannot write to {sys.argv[1]}: {error.strerror}; set XDG_CACHE_HOME elsewhere")
