"""A `Bert` in 8-bit integers, through ONNX Runtime.

Each token is rounded on a scale of its own, and only texts of one length run together, so a text's
vector doesn't depend on the rest of its batch. The runtime's own quantizer has one scale for all.
"""

import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from hearsay_model.transformer import Vectors
from hearsay_model.transformer.bert import ROTATION, Bert, Linear, Norm
from hearsay_shared.cores import usable_cores

# From its import on, it would otherwise report to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

_TOKENS_AT_ONCE = 512
_FUSED = "com.microsoft"
_STEP, _ZERO = np.float32(1 / 127), np.uint8(128)


class CpuBert:
    def __init__(self, bert: Bert) -> None:
        self._bert = replace(bert, layers=())  # The session has its own copy of them.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Its own threads spin, which starves the other stages.
        options.enable_mem_pattern = False  # It would keep a plan for each shape of batch.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(_Graph(bert).serialize(), options)

    def embed(self, texts: Sequence[str]) -> Vectors:
        bert, pieces = self._bert, self._bert.tokenize(texts)
        by_length = defaultdict(list)
        for index, each in enumerate(pieces):
            by_length[len(each)].append(index)
        batches: list[list[int]] = []
        for length, same in by_length.items():
            size = max(_TOKENS_AT_ONCE // length, 1)
            batches += (same[start : start + size] for start in range(0, len(same), size))
        vectors = np.empty((len(texts), bert.columns), np.float32)

        def run(batch: list[int]) -> None:
            tokens = bert.word_pieces[[pieces[index] for index in batch]]
            tokens += bert.positions[: tokens.shape[1]]
            [vectors[batch]] = self._session.run(None, {"tokens": tokens})

        with ThreadPoolExecutor(usable_cores()) as threads:
            list(threads.map(run, batches))
        return vectors


class _Graph:
    """Writing it takes milliseconds, where an export from torch takes many seconds."""

    def __init__(self, bert: Bert) -> None:
        self._bert = bert
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

        tokens = self._norm("tokens", bert.first_norm)
        for layer in bert.layers:
            joined = self._linear(tokens, layer.query_key_value)
            parts = [f"{joined} {part}" for part in ("query", "key", "value")]
            self._nodes.append(helper.make_node("Split", [joined], parts, axis=-1, num_outputs=3))
            bias = layer.query_key_value.bias
            mixed = self._op(
                "MultiHeadAttention", *parts, bias, domain=_FUSED, num_heads=bert.heads
            )
            merged = self._op("Add", self._linear(mixed, layer.merge), layer.merge.bias)
            tokens = self._norm(self._op("Add", tokens, merged), layer.merge_norm)

            wide = self._linear(tokens, layer.expand)
            wide = self._op("BiasGelu", wide, layer.expand.bias, domain=_FUSED)
            narrow = self._op("Add", self._linear(wide, layer.contract), layer.contract.bias)
            tokens = self._norm(self._op("Add", tokens, narrow), layer.contract_norm)
        self._output = self._op("ReduceMean", tokens, np.array([1]), keepdims=0)

    def serialize(self) -> bytes:
        shape: list[str | int] = ["text", "token", self._bert.columns]
        tokens = helper.make_tensor_value_info("tokens", TensorProto.FLOAT, shape)
        output = helper.make_tensor_value_info(self._output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "bert", [tokens], [output], self._constants)
        operators = [helper.make_opsetid("", 20), helper.make_opsetid(_FUSED, 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=9)
        return bytes(model.SerializeToString())

    def _linear(self, tokens: str, linear: Linear) -> str:
        """Without the bias, which the next step adds."""
        blocks = self._op("Reshape", tokens, np.array([0, 0, -1, len(ROTATION)]))
        tokens = self._op("Reshape", self._op("MatMul", blocks, ROTATION), np.array([0, 0, -1]))
        largest = self._op("ReduceMax", self._op("Abs", tokens), np.array([-1]))
        largest = self._op("Max", largest, np.float32(1e-6))
        rounded = self._op("QuantizeLinear", self._op("Div", tokens, largest), _STEP, _ZERO)
        operands = rounded, linear.steps, _STEP, linear.step_sizes, _ZERO
        return self._op("Mul", self._op("MatMulIntegerToFloat", *operands, domain=_FUSED), largest)

    def _norm(self, tokens: str, norm: Norm) -> str:
        operands = tokens, norm.weight, norm.bias
        return self._op("LayerNormalization", *operands, epsilon=self._bert.epsilon)

    def _op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is the name of an earlier output, or an array. Give this output's name."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{kind} {len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"constant {len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
