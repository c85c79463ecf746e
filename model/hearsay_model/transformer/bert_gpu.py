"""A `Bert` in half precision, through torch, on large padded batches."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hearsay_model.devices import in_parts_that_fit
from hearsay_model.transformer import Vectors
from hearsay_model.transformer.bert import Bert, Linear, Norm

_TOKENS_AT_ONCE = 131_072


class GpuBert:
    def __init__(self, bert: Bert, device: torch.device) -> None:
        self._bert, self._device = bert, device
        self._word_pieces = self._half(bert.word_pieces)
        self._positions = self._half(bert.positions)
        self._first_norm = self._weights(bert.first_norm)
        self._layers = [[self._weights(part) for part in layer] for layer in bert.layers]

    def embed(self, texts: Sequence[str]) -> Vectors:
        pieces = self._bert.tokenize(texts)
        longest_first = sorted(range(len(texts)), key=lambda index: -len(pieces[index]))
        vectors = np.empty((len(texts), self._bert.columns), np.float32)
        while longest_first:
            size = _TOKENS_AT_ONCE // len(pieces[longest_first[0]])
            batch, longest_first = longest_first[:size], longest_first[size:]
            parts = in_parts_that_fit(self._run, [pieces[index] for index in batch])
            vectors[batch] = np.concatenate(parts)
        return vectors

    def _run(self, pieces: Sequence[list[int]]) -> Vectors:
        lengths = np.array(list(map(len, pieces)))
        filled = np.arange(lengths.max()) < lengths[:, None]
        padded = np.zeros(filled.shape, np.int64)
        padded[filled] = np.fromiter(chain.from_iterable(pieces), np.int64)
        ids, mask = (torch.from_numpy(each).to(self._device) for each in (padded, filled))

        tokens = self._word_pieces[ids] + self._positions[: ids.shape[1]]
        tokens = self._norm(tokens, self._first_norm)
        for query_key_value, merge, merge_norm, expand, contract, contract_norm in self._layers:
            joined = functional.linear(tokens, *query_key_value)
            heads = joined.view(*ids.shape, 3, self._bert.heads, -1)
            query, key, value = heads.permute(2, 0, 3, 1, 4)
            mixed = functional.scaled_dot_product_attention(query, key, value, mask[:, None, None])
            merged = functional.linear(mixed.transpose(1, 2).flatten(2), *merge)
            tokens = self._norm(tokens + merged, merge_norm)
            wide = functional.gelu(functional.linear(tokens, *expand))
            tokens = self._norm(tokens + functional.linear(wide, *contract), contract_norm)
        total = (tokens * mask.unsqueeze(-1)).sum(1, dtype=torch.float32)
        return (total / mask.sum(1, keepdim=True)).cpu().numpy()

    def _norm(self, tokens: Tensor, weights: tuple[Tensor, Tensor]) -> Tensor:
        return functional.layer_norm(tokens, tokens.shape[-1:], *weights, self._bert.epsilon)

    def _weights(self, part: Linear | Norm) -> tuple[Tensor, Tensor]:
        return self._half(part.weight), self._half(part.bias)

    def _half(self, array: Vectors) -> Tensor:
        return torch.tensor(array, dtype=torch.half, device=self._device).contiguous()
