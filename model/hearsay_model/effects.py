"""Signed effects, from one backward pass."""

import torch
from torch import Tensor

from hearsay_model.batch import Batch
from hearsay_model.network.unified import Output, UnifiedNetwork


def run_with_effects(network: UnifiedNetwork, batch: Batch) -> tuple[Output, dict[str, Tensor]]:
    """The network's output, and by leg the effect of every cell: [window, post, column].

    A cell's effect is its distance from the training average times the weight that the network
    gave it in this window. The effects and the rumor head's bias add up to the log-odds.
    """
    with torch.enable_grad():
        scaled = {leg: cells.requires_grad_() for leg, cells in network.scale(batch).items()}
        output = network(scaled, batch.posts, hold=True)
        weights = torch.autograd.grad(output.rumor.sum(), list(scaled.values()))
    effects = {
        leg: cells.detach() * weight
        for (leg, cells), weight in zip(scaled.items(), weights, strict=True)
    }
    return output, effects
