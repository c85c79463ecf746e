"""The signed effect of each input on a score, found by one backward pass."""

from typing import NamedTuple

import torch
from torch import Tensor

from hearsay_model.network.batch import Batch
from hearsay_model.network.unified import Output, UnifiedNetwork
from hearsay_shared.scores import Head


class Effects(NamedTuple):
    """A batch's effects. A window's baseline and cells add up to the head's log-odds."""

    baseline: Tensor
    """[window]."""
    cells: dict[str, Tensor]
    """By leg, [row, column]."""


def run_with_effects(network: UnifiedNetwork, batch: Batch, head: Head) -> tuple[Output, Effects]:
    """Run the network, and return its output with the effect of each cell of its input.

    A cell's effect is its distance from the training average times its weight in this window.
    For veracity, what is explained is the lead of the likeliest class over the others' mean.
    """
    with torch.enable_grad():
        scaled = {leg: cells.requires_grad_() for leg, cells in network.scale(batch).items()}
        output = network(scaled, batch, hold=True)
        if head is Head.RUMOR:
            explained, baseline = output.rumor, network.rumor.bias.expand_as(output.rumor)
        else:
            classes = output.veracity.shape[1]
            leading = torch.nn.functional.one_hot(output.veracity.argmax(1), classes)
            contrast = (classes * leading - 1) / (classes - 1)
            explained, baseline = output.veracity * contrast, contrast @ network.veracity.bias
        weights = torch.autograd.grad(explained.sum(), list(scaled.values()))
    cells = {
        leg: values.detach() * weight
        for (leg, values), weight in zip(scaled.items(), weights, strict=True)
    }
    return output, Effects(baseline, cells)
