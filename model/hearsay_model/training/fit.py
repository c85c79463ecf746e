"""Fit the network to labeled threads."""

import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from hearsay_model.bundle import NetworkSettings, Recipe
from hearsay_model.legs import reading
from hearsay_model.matrix import Features
from hearsay_model.network.batch import Batch
from hearsay_model.network.tokens import FeatureTokens
from hearsay_model.network.unified import Output, UnifiedNetwork
from hearsay_model.training.background import (
    background_in_epoch,
    background_odds,
    without_lookalikes,
)
from hearsay_model.training.corpus import Corpus, Example
from hearsay_shared.labels import Veracity

NO_VERACITY = -1
_SCALER_SAMPLE = 2_000
_MOMENTUM = 0.9
_ALONE_WEIGHT = 0.5
# A group of a few threads counts as if it had this many, so that none of them dominates.
SMALLEST_GROUP = 50


def fit(
    corpus: Corpus,
    examples: Sequence[Example],
    settings: NetworkSettings,
    recipe: Recipe,
    device: torch.device,
) -> UnifiedNetwork:
    """Fit to the examples and the corpus's background. The same seed gives the same weights."""
    corpus = without_lookalikes(corpus, examples)
    torch.manual_seed(recipe.seed)
    chance = random.Random(recipe.seed)
    network = UnifiedNetwork(corpus.specs, settings).to(device)

    sample = chance.sample(examples, min(len(examples), _SCALER_SAMPLE))
    whole = Batch.of([corpus.features(example) for example in sample], device)
    for leg in network.legs.values():
        leg.scaler.fit(whole)
    del whole

    background = background_odds(corpus)

    def draw_window(example: Example) -> Features:
        # A background post borrows a profile and replies, or their absence would give it away.
        host = chance.choice(examples) if example in background else example
        # In service the network meets threads at every step of their growth.
        step = chance.randrange(len(host.windows))
        return (
            corpus.features(host, step)
            if host is example
            else corpus.transplant(example, host, step)
        )

    guests = background_in_epoch(corpus, examples)
    weights = _weights(examples, corpus.background, guests, recipe)
    hideable = [leg.name for leg in corpus.table.legs if leg.can_be_missing]
    dropout = {
        leg.name: recipe.feature_dropout if leg.features else recipe.vector_dropout
        for leg in corpus.specs
    } | {reading.LEG.name: 0}  # Its few features are each needed, and hold no event to memorize.
    optimizer = _optimizer(network, recipe)
    steps = recipe.epochs * math.ceil((len(examples) + guests) / recipe.batch_size)
    decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(recipe.epochs):
        shuffled = [*examples, *chance.sample(corpus.background, guests)]
        chance.shuffle(shuffled)
        for start in range(0, len(shuffled), recipe.batch_size):
            chosen = shuffled[start : start + recipe.batch_size]
            batch = Batch.of(list(map(draw_window, chosen)), device)
            scaled = {
                leg: functional.dropout(cells, dropout[leg])
                for leg, cells in network.scale(batch).items()
            }
            for name in hideable:
                scaled[name] = _hide(scaled[name], batch, recipe.hiding)
            losses = _losses(network, network(scaled, batch), chosen, background, recipe)
            optimizer.zero_grad()
            weighted = losses * losses.new_tensor([weights[example] for example in chosen])
            torch.autograd.backward(weighted.sum() / recipe.batch_size)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            decay.step()
    return network.requires_grad_(False)


def veracity_index(example: Example) -> int:
    veracity = example.label.veracity
    return list(Veracity).index(veracity) if veracity else NO_VERACITY


def _optimizer(network: UnifiedNetwork, recipe: Recipe) -> torch.optim.Optimizer:
    tokens = [each for each in network.modules() if isinstance(each, FeatureTokens)]
    fast = [weights for each in tokens for weights in (each.source, each.replies)]
    choosing = [network.identity, *network.pool.parameters()]
    special = set(map(id, fast + choosing))
    groups: list[dict[str, Any]] = [
        {"params": [each for each in network.parameters() if id(each) not in special]},
        {"params": fast, "lr": recipe.feature_rate},
        {"params": choosing, "lr": recipe.leg_rate},
    ]
    rate, decay = recipe.learning_rate, recipe.weight_decay
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, rate, _MOMENTUM, weight_decay=decay, fused=True)
    return torch.optim.AdamW(groups, rate, weight_decay=decay, fused=True)


def _weights(
    examples: Sequence[Example], background: Sequence[Example], guests: int, recipe: Recipe
) -> dict[Example, tuple[float, float]]:
    """Each example's weight in the rumor loss and in the veracity loss.

    Each event's classes weigh the same. Otherwise the network learns to recognize the events that
    had more of a class, which says nothing about a new one.
    """
    count = len(examples) + guests
    invented_share = recipe.invented_share if guests else 0
    rumor = _balance({each: (each.event, each.label.is_rumor) for each in examples})
    # A rare class counts at most twice its share, or its scores would come out far too high.
    rate = sum(each.label.is_rumor for each in examples) / len(examples)
    of_rumors = min(max(0.5, 1 - 2 * (1 - rate)), 2 * rate) if guests else 0.5
    rumor = {
        each: share
        * 2
        * (of_rumors if each.label.is_rumor else 1 - of_rumors)
        * (1 - invented_share)
        for each, share in rumor.items()
    }
    rumor |= dict.fromkeys(background, invented_share / max(guests, 1))
    veracity = _balance(
        {each: (each.event, each.label.veracity) for each in examples if each.label.veracity}
    )
    return {
        each: (
            count * recipe.rumor_weight * share,
            count * recipe.veracity_weight * veracity.get(each, 0),
        )
        for each, share in rumor.items()
    }


def _balance(groups: dict[Example, tuple[str, object]]) -> dict[Example, float]:
    """Shares that sum to 1. Each class gets the same, and spreads it evenly over its events."""
    sizes = Counter(groups.values())
    shares = {group: 1 / max(size, SMALLEST_GROUP) for group, size in sizes.items()}
    totals: dict[object, float] = {}
    for group, size in sizes.items():
        totals[group[1]] = totals.get(group[1], 0) + size * shares[group]
    return {each: shares[group] / totals[group[1]] / len(totals) for each, group in groups.items()}


def _hide(cells: Tensor, batch: Batch, chance: float) -> Tensor:
    """A platform lacks a field for every post of a window at once, or has no profiles at all."""
    windows, columns = len(batch.posts), cells.shape[1]
    profile, field = (torch.rand(windows, n, device=cells.device) >= chance for n in (1, columns))
    return cells * (profile & field)[batch.owners]


def _losses(
    network: UnifiedNetwork,
    output: Output,
    examples: Sequence[Example],
    background: Mapping[Example, float],
    recipe: Recipe,
) -> Tensor:
    """[window, head]."""
    is_rumor = output.rumor.new_tensor([example.label.is_rumor for example in examples])
    rumor = functional.binary_cross_entropy_with_logits(output.rumor, is_rumor, reduction="none")
    # Each leg must also work alone. Otherwise the latent leg takes all the attention before the
    # others learn anything, and the background teaches it to say too little.
    alone = network.rumor(output.leg_vectors).squeeze(-1)
    legs = functional.binary_cross_entropy_with_logits(
        alone, is_rumor[:, None].expand_as(alone), reduction="none"
    )
    rumor = rumor + _ALONE_WEIGHT * legs.sum(1)
    wanted = output.rumor.new_tensor([background.get(example, 0.0) for example in examples])
    errors = functional.smooth_l1_loss(output.rumor, wanted, reduction="none")
    is_background = torch.tensor([each in background for each in examples], device=wanted.device)
    veracity = functional.cross_entropy(
        output.veracity,
        torch.tensor(list(map(veracity_index, examples)), device=wanted.device),
        ignore_index=NO_VERACITY,
        reduction="none",
    )
    rumor = torch.where(is_background, recipe.background_weight * errors, rumor)
    return torch.stack([rumor, veracity], dim=1)
