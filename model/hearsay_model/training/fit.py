"""The training loop that fits the network to labeled threads."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
from more_itertools import chunked
from torch import Tensor
from torch.nn import functional

from hearsay_model.bundle import NetworkSettings, Recipe
from hearsay_model.legs import reading
from hearsay_model.matrix import Features
from hearsay_model.network.batch import Batch
from hearsay_model.network.tokens import FeatureTokens
from hearsay_model.network.unified import Output, UnifiedNetwork
from hearsay_model.training import background
from hearsay_model.training.corpus import Corpus, Example
from hearsay_shared.labels import class_of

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
    """Fit a network to the examples and the background. The same seed gives the same weights."""
    corpus = background.without_lookalikes(corpus, examples)
    torch.manual_seed(recipe.seed)
    rng = random.Random(recipe.seed)
    network = UnifiedNetwork(corpus.specs, settings).to(device)

    sample = rng.sample(examples, min(len(examples), _SCALER_SAMPLE))
    whole = Batch.of([corpus.features(example) for example in sample], device)
    for leg in network.legs.values():
        leg.scaler.fit(whole)
    del whole
    target_odds = background.target_odds(corpus)

    def draw_window(example: Example) -> Features:
        # A background post borrows a profile and replies, or their absence would give it away.
        host = rng.choice(examples) if example in target_odds else example
        # In service the network meets threads at every step of their growth.
        step = rng.randrange(len(host.windows))
        if host is example:
            return corpus.features(host, step)
        return corpus.transplant(example, host, step)

    drawn = background.drawn_in_epoch(corpus, examples)
    weights = _weights(corpus, examples, drawn, recipe)
    hideable = [leg.name for leg in corpus.table.legs if leg.can_be_missing]
    dropout = {
        leg.name: recipe.feature_dropout if leg.features else recipe.vector_dropout
        for leg in corpus.specs
    } | {reading.LEG.name: 0}  # Its few features are each needed, and hold no event to memorize.
    optimizer = _optimizer(network, recipe)
    steps = recipe.epochs * math.ceil((len(examples) + drawn) / recipe.batch_size)
    decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(recipe.epochs):
        shuffled = [*examples, *rng.sample(corpus.background, drawn)]
        rng.shuffle(shuffled)
        for chosen in chunked(shuffled, recipe.batch_size):
            batch = Batch.of(list(map(draw_window, chosen)), device)
            scaled = {
                leg: functional.dropout(cells, dropout[leg])
                for leg, cells in network.scale(batch).items()
            }
            for name in hideable:
                scaled[name] = _hide(scaled[name], batch, recipe.hiding)
            losses = _losses(network, network(scaled, batch), chosen, target_odds, recipe)
            optimizer.zero_grad()
            weighted = losses * losses.new_tensor([weights[example] for example in chosen])
            torch.autograd.backward(weighted.sum() / recipe.batch_size)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            decay.step()
    return network.requires_grad_(False)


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
    corpus: Corpus, examples: Sequence[Example], drawn: int, recipe: Recipe
) -> dict[Example, tuple[float, float]]:
    """Return each example's weight in the rumor loss and in the veracity loss.

    Each event's classes weigh the same. Otherwise the network learns to recognize the events that
    had more of a class, which says nothing about a new one.
    """
    count = len(examples) + drawn
    invented_share = recipe.invented_share if drawn else 0
    balanced = _balance({each: (each.event, each.label.is_rumor) for each in examples})
    # A rare class counts at most twice its share, or its scores would come out far too high.
    rate = sum(each.label.is_rumor for each in examples) / len(examples)
    of_rumors = min(max(0.5, 1 - 2 * (1 - rate)), 2 * rate) if drawn else 0.5
    factors = {True: 2 * of_rumors, False: 2 * (1 - of_rumors)}
    rumor = {e: balanced[e] * factors[e.label.is_rumor] * (1 - invented_share) for e in examples}
    rumor |= dict.fromkeys(corpus.background, invented_share / max(drawn, 1))
    veracity = _balance(
        {each: (each.event, each.label.veracity) for each in examples if each.label.veracity}
    )
    of_rumor, of_veracity = count * recipe.rumor_weight, count * recipe.veracity_weight
    return {each: (of_rumor * rumor[each], of_veracity * veracity.get(each, 0)) for each in rumor}


def _balance(groups: dict[Example, tuple[str, object]]) -> dict[Example, float]:
    """Return shares that sum to 1. Each class gets the same, spread evenly over its events."""
    sizes = Counter(groups.values())
    shares = {group: 1 / max(size, SMALLEST_GROUP) for group, size in sizes.items()}
    totals: dict[object, float] = defaultdict(float)
    for group, size in sizes.items():
        totals[group[1]] += size * shares[group]
    return {each: shares[group] / totals[group[1]] / len(totals) for each, group in groups.items()}


def _hide(cells: Tensor, batch: Batch, chance: float) -> Tensor:
    """Hide a field or the whole profile in all of a window's posts, as a platform may lack it."""
    windows, columns = len(batch.posts), cells.shape[1]
    profile, field = (torch.rand(windows, n, device=cells.device) >= chance for n in (1, columns))
    return cells * (profile & field)[batch.owners]


def _losses(
    network: UnifiedNetwork,
    output: Output,
    examples: Sequence[Example],
    target_odds: Mapping[Example, float],
    recipe: Recipe,
) -> Tensor:
    """Return each window's rumor loss and veracity loss, as [window, head]."""
    is_rumor = output.rumor.new_tensor([example.label.is_rumor for example in examples])
    entropy = partial(functional.binary_cross_entropy_with_logits, reduction="none")
    rumor = entropy(output.rumor, is_rumor)
    # Each leg must also work alone. Otherwise the latent leg takes all the attention before the
    # others learn anything, and the background teaches it to say too little.
    alone = network.rumor(output.leg_vectors).squeeze(-1)
    rumor = rumor + _ALONE_WEIGHT * entropy(alone, is_rumor[:, None].expand_as(alone)).sum(1)
    wanted = output.rumor.new_tensor([target_odds.get(example, 0.0) for example in examples])
    errors = functional.smooth_l1_loss(output.rumor, wanted, reduction="none")
    is_background = torch.tensor([each in target_odds for each in examples], device=wanted.device)
    classes = torch.tensor([class_of(e.label.veracity) for e in examples], device=wanted.device)
    veracity = functional.cross_entropy(output.veracity, classes, reduction="none")
    rumor = torch.where(is_background, recipe.background_weight * errors, rumor)
    return torch.stack([rumor, veracity], dim=1)
