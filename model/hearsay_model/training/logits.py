"""A network's raw outputs for many windows, without the explanations."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from hearsay_model.matrix import Features, Rows
from hearsay_model.network.batch import Batch
from hearsay_model.network.unified import Output, UnifiedNetwork

_BATCH_SIZE = 256


class Logits(NamedTuple):
    rumor: NDArray[np.float64]
    """[window]."""
    veracity: NDArray[np.float64]
    """[window, class]."""

    @classmethod
    def of(cls, network: UnifiedNetwork, windows: Iterable[Features]) -> "Logits":
        return cls.join(
            [
                cls(output.rumor.double().cpu().numpy(), output.veracity.double().cpu().numpy())
                for output in outputs(network, windows)
            ]
        )

    @classmethod
    def join(cls, parts: Sequence["Logits"]) -> "Logits":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Rows) -> "Logits":
        return Logits(self.rumor.take(rows), self.veracity.take(rows, axis=0))


def outputs(network: UnifiedNetwork, windows: Iterable[Features]) -> Iterator[Output]:
    """One output for each batch, in order."""
    remaining = iter(windows)
    while chosen := list(islice(remaining, _BATCH_SIZE)):
        batch = Batch.of(chosen, network.identity.device)
        with torch.no_grad():
            output = network(network.scale(batch), batch)
        yield output
