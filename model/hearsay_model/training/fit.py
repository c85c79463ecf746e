"""Fit the network to labeled threads."""

import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from hearsay_model.batch import Batch
from hearsay_model.bundle import NetworkSettings, Recipe
from hearsay_model.matrix import Features
from hearsay_model.network.unified import Output, UnifiedNetwork
from hearsay_shared.datasets.dataset import Label, Veracity
from hearsay_shared.scores import LegSpec

_SCALER_SAMPLE = 4_000
_NO_VERACITY = -1


@dataclass(frozen=True)
class Example:
    event: str | None
    label: Label
    windows: Sequence[Features]
    """The thread at each step of the scoring schedule."""

    @property
    def group(self) -> tuple[str | None, bool]:
        return self.event, self.label.is_rumor


def fit(
    examples: Sequence[Example],
    legs: Sequence[LegSpec],
    settings: NetworkSettings,
    recipe: Recipe,
    device: torch.device,
    on_epoch: Callable[[], None] = lambda: None,
) -> UnifiedNetwork:
    """The same seed gives the same weights on the same machine."""
    torch.manual_seed(recipe.seed)
    chance = random.Random(recipe.seed)
    network = UnifiedNetwork(legs, settings).to(device)

    sample = chance.sample(examples, min(len(examples), _SCALER_SAMPLE))
    whole = Batch.of([example.windows[-1] for example in sample], device)
    for name, leg in network.legs.items():
        leg.scaler.fit(whole.values[name], whole.known[name])
    del whole

    # Each event's rumors and non-rumors weigh the same. Otherwise the network learns to recognize
    # the events that had more rumors, which says nothing about a new one.
    sizes = Counter(example.group for example in examples)
    group_weights = {group: len(examples) / len(sizes) / size for group, size in sizes.items()}

    steps = recipe.epochs * math.ceil(len(examples) / recipe.batch_size)
    optimizer = torch.optim.AdamW(
        network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(recipe.epochs):
        shuffled = chance.sample(examples, len(examples))
        for start in range(0, len(shuffled), recipe.batch_size):
            chosen = shuffled[start : start + recipe.batch_size]
            # In service the network meets threads at every step of their growth.
            batch = Batch.of([chance.choice(example.windows) for example in chosen], device)
            scaled = {
                leg: functional.dropout(cells, recipe.dropout)
                for leg, cells in network.scale(batch).items()
            }
            losses = _losses(network, network(scaled, batch.posts), chosen, recipe)
            weights = losses.new_tensor([group_weights[example.group] for example in chosen])
            optimizer.zero_grad()
            torch.autograd.backward((losses * weights).mean())
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            decay.step()
        on_epoch()
    return network.eval()


def _losses(
    network: UnifiedNetwork, output: Output, examples: Sequence[Example], recipe: Recipe
) -> Tensor:
    labels = [example.label for example in examples]
    is_rumor = output.rumor.new_tensor([label.is_rumor for label in labels])
    classes = [
        list(Veracity).index(label.veracity) if label.veracity else _NO_VERACITY for label in labels
    ]
    rumor = functional.binary_cross_entropy_with_logits(output.rumor, is_rumor, reduction="none")
    veracity = functional.cross_entropy(
        output.veracity,
        torch.tensor(classes, device=is_rumor.device),
        ignore_index=_NO_VERACITY,
        reduction="none",
    )
    # Each leg must also work alone. Otherwise the latent leg learns the training events by heart
    # before the others learn anything.
    alone = network.rumor(output.leg_vectors).squeeze(-1)
    legs = functional.binary_cross_entropy_with_logits(
        alone, is_rumor[:, None].expand_as(alone), reduction="none"
    )
    return rumor + recipe.veracity_weight * veracity + legs.mean(1)
