"""The layers that scale a leg's matrix, and turn it into the tokens that the leg attends over."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from hearsay_model.network.batch import Batch
from hearsay_shared.scores import LegSpec, Unit

_CLIP = 4.0
_LOGARITHMIC = (Unit.COUNT, Unit.DAYS, Unit.MINUTES)
# The replies' mean includes this many imagined average replies, so that one reply cannot swing it.
_AVERAGE_REPLIES = 2


class Scaler(nn.Module):
    """A layer that standardizes sources and replies, each against their own training values.

    A missing value becomes the average, 0, so it has no effect.
    """

    mean: Tensor
    inverse_spread: Tensor
    logarithmic: Tensor

    def __init__(self, leg: LegSpec) -> None:
        super().__init__()
        self._leg = leg.name
        logarithmic = [feature.unit in _LOGARITHMIC for feature in leg.features]
        self.register_buffer("logarithmic", torch.tensor(logarithmic, dtype=torch.bool))
        self.register_buffer("mean", torch.zeros(2, leg.columns))
        self.register_buffer("inverse_spread", torch.ones(2, leg.columns))

    def fit(self, batch: Batch) -> None:
        """Learn each column's mean and spread. A column that never varies is then ignored."""
        roles = zip(self._values(batch), batch.split(batch.known[self._leg]), strict=True)
        for role, (values, known) in enumerate(roles):
            count = known.sum(0).clamp(min=1)
            self.mean[role] = (values * known).sum(0) / count
            spread = (((values - self.mean[role]) * known).square().sum(0) / count).sqrt()
            self.inverse_spread[role] = torch.where(spread > 1e-5, 1 / spread, 0)

    def forward(self, batch: Batch) -> Tensor:
        roles = zip(self._values(batch), self.mean, self.inverse_spread, strict=True)
        scores = torch.cat([(values - mean) * inverse for values, mean, inverse in roles])
        return scores.clamp(-_CLIP, _CLIP) * batch.known[self._leg]

    def _values(self, batch: Batch) -> tuple[Tensor, Tensor]:
        values = batch.values[self._leg]
        if len(self.logarithmic):
            values = torch.where(self.logarithmic, values.clamp(min=0).log1p(), values)
        return batch.split(values)


class TokenBatch(NamedTuple):
    """A leg's tokens. `identity` says which position or feature each one is."""

    content: Tensor
    identity: Tensor
    prior: Tensor


class PostTokens(nn.Module):
    """A layer that makes a token of each post, with a sinusoidal encoding of its place."""

    def __init__(self, columns: int, width: int, reply_weight: float) -> None:
        super().__init__()
        self._reply_weight = reply_weight
        # There are two maps, since sources and replies can come from different encoders.
        self.source = nn.Linear(columns, width, bias=False)
        self.reply = nn.Linear(columns, width, bias=False)
        # Training is short, so most of a random start would survive it as noise.
        nn.init.zeros_(self.source.weight)
        nn.init.zeros_(self.reply.weight)

    def forward(self, scaled: Tensor, batch: Batch) -> TokenBatch:
        sources, replies = batch.split(scaled)
        count = batch.posts[:, 1:].sum(1, keepdim=True)
        # The source grows to make up for the attention that the replies start with. Otherwise each
        # reply would water it down, whatever the reply said.
        share = self._reply_weight / (count + _AVERAGE_REPLIES)
        content = batch.pad(
            self.source(sources) * (1 + count * share), self.reply(replies) * self._reply_weight
        )
        _, length, width = content.shape
        position = torch.arange(length, device=scaled.device)
        rates = 10_000 ** -(torch.arange(0, width, 2, device=scaled.device) / width)
        angles = position[:, None] * rates
        prior = (batch.posts * torch.where(position == 0, 1, share)).log()
        return TokenBatch(content, torch.cat([angles.sin(), angles.cos()], dim=-1), prior)


class FeatureTokens(nn.Module):
    """A layer that makes a token of each feature, from the source's value and the replies' mean."""

    def __init__(self, columns: int, width: int) -> None:
        super().__init__()
        # These start at zero, so that a feature has only the effect that training gave it.
        self.source = nn.Parameter(torch.zeros(columns, width))
        self.replies = nn.Parameter(torch.zeros(columns, width))
        self.identity = nn.Parameter(torch.randn(columns, width))

    def forward(self, scaled: Tensor, batch: Batch) -> TokenBatch:
        source, count = batch.split(scaled)[0], batch.posts[:, 1:].sum(1, keepdim=True)
        replies = batch.sum_replies(scaled) / (count + _AVERAGE_REPLIES)
        content = source[..., None] * self.source + replies[..., None] * self.replies
        return TokenBatch(content, self.identity, torch.zeros_like(source))
