"""The legs, the attention that weighs them, and the two heads."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from hearsay_model.bundle import NetworkSettings
from hearsay_model.network.attention import AttentionPool, SelfAttention
from hearsay_model.network.batch import Batch
from hearsay_model.network.scaler import Scaler
from hearsay_model.network.tokens import FeatureTokens, PostTokens
from hearsay_shared.labels import Veracity
from hearsay_shared.scores import LegSpec, Tokens


class Output(NamedTuple):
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


def _steering(content: Tensor, identity: Tensor, hold: bool) -> Tensor:
    return (content.detach() if hold else content) + identity


class LegNetwork(nn.Module):
    """Self-attention over a leg's tokens, then attention that pools them to one vector."""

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
    """Takes any subset of the legs."""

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
        """With `hold`, the result is the same, but no gradient flows through the steering."""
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
