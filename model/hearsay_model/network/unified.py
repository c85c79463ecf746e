"""The whole network: the legs, the attention that weighs them, and the two heads.

Attention takes its tokens twice: `steering` is used to compute the weights, and `content` is what
those weights mix. `prior` is added to the attention logits; -inf hides padding.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from hearsay_model.bundle import NetworkSettings
from hearsay_model.network.batch import Batch
from hearsay_model.network.tokens import FeatureTokens, PostTokens, Scaler
from hearsay_shared.labels import Veracity
from hearsay_shared.scores import LegSpec, Tokens


class Output(NamedTuple):
    """The network's results for a batch of windows."""

    rumor: Tensor
    """[window]: log-odds."""
    veracity: Tensor
    """[window, class]: logits, in the order of `Veracity`."""
    leg_vectors: Tensor
    """[window, leg, width]."""
    leg_attention: Tensor
    """[window, leg]."""
    token_attention: dict[str, Tensor]
    """By leg, [window, token]."""


class SelfAttention(nn.Module):
    """Multi-head scaled dot-product attention and a gated feed-forward step, both residual."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.steer = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.value = nn.Linear(width, width, bias=False)
        self.merge = nn.Linear(width, width, bias=False)
        self.expand = nn.Linear(width, width, bias=False)
        self.contract = nn.Linear(width, width, bias=False)

    def forward(self, content: Tensor, steering: Tensor, prior: Tensor) -> Tensor:
        query, key, gate = self.steer(steering).chunk(3, dim=-1)
        query, key, value = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in (query, key, self.value(content))
        )
        # torch's fused attention would also work out the steering's gradients, which effects skip.
        logits = (query * query.shape[-1] ** -0.5) @ key.mT + prior[:, None, None]
        mixed = logits.softmax(-1) @ value
        content = content + self.merge(mixed.transpose(1, 2).flatten(2))
        return torch.add(content, self.contract(torch.sigmoid(gate) * self.expand(content)))


class AttentionPool(nn.Module):
    """A layer that returns the weighted mean of its tokens, and the weights."""

    def __init__(self, width: int) -> None:
        super().__init__()
        last = nn.Linear(width, 1, bias=False)
        # Attention starts even. From a random start, the seed would pick the favorite token.
        nn.init.zeros_(last.weight)
        self.rate = nn.Sequential(nn.Linear(width, width), nn.Tanh(), last)

    def forward(self, content: Tensor, steering: Tensor, prior: Tensor) -> tuple[Tensor, Tensor]:
        weights = torch.softmax(self.rate(steering).squeeze(-1) + prior, dim=-1)
        return (weights.unsqueeze(-1) * content).sum(1), weights


def _steering(content: Tensor, identity: Tensor, hold: bool) -> Tensor:
    return (content.detach() if hold else content) + identity


class LegNetwork(nn.Module):
    """One leg's layers: self-attention over its tokens, then pooling to one vector."""

    def __init__(self, leg: LegSpec, settings: NetworkSettings) -> None:
        super().__init__()
        self.scaler = Scaler(leg)
        self.tokens = (
            PostTokens(leg.columns, settings.width, settings.reply_weight)
            if leg.tokens is Tokens.POSTS
            else FeatureTokens(leg.columns, settings.width)
        )
        self.layers = nn.ModuleList(
            SelfAttention(settings.width, settings.heads) for _ in range(settings.layers)
        )
        self.pool = AttentionPool(settings.width)

    def forward(self, scaled: Tensor, batch: Batch, hold: bool) -> tuple[Tensor, Tensor]:
        content, identity, prior = self.tokens(scaled, batch)
        for layer in self.layers:
            content = layer(content, _steering(content, identity, hold), prior)
        vector, attention = self.pool(content, _steering(content, identity, hold), prior)
        return vector, attention


class UnifiedNetwork(nn.Module):
    """The network that weighs any set of legs to predict rumor and veracity."""

    def __init__(self, legs: Sequence[LegSpec], settings: NetworkSettings) -> None:
        super().__init__()
        self.legs = {leg.name: LegNetwork(leg, settings) for leg in legs}
        for name, leg in self.legs.items():
            self.add_module(f"{name}_leg", leg)
        self.identity = nn.Parameter(torch.randn(len(legs), settings.width))
        self.pool = AttentionPool(settings.width)
        self.rumor = nn.Linear(settings.width, 1)
        self.veracity = nn.Linear(settings.width, len(Veracity))

    def scale(self, batch: Batch) -> dict[str, Tensor]:
        return {name: leg.scaler(batch) for name, leg in self.legs.items()}

    def forward(self, scaled: dict[str, Tensor], batch: Batch, hold: bool = False) -> Output:
        """Run the network. With `hold`, no gradient flows through the steering."""
        pooled = {name: leg(scaled[name], batch, hold) for name, leg in self.legs.items()}
        vectors = torch.stack([vector for vector, _ in pooled.values()], dim=1)
        thread, attention = self.pool(
            vectors, _steering(vectors, self.identity, hold), vectors.new_zeros(1)
        )
        return Output(
            rumor=self.rumor(thread).squeeze(-1),
            veracity=self.veracity(thread),
            leg_vectors=vectors,
            leg_attention=attention,
            token_attention={name: weights for name, (_, weights) in pooled.items()},
        )
