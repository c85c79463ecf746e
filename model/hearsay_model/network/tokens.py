"""From a leg's scaled matrix, [row, column], to the tokens that it attends over."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from hearsay_model.network.batch import Batch

# The mean of the replies counts this many more, all average, so that one reply can't swing it.
_AVERAGE_REPLIES = 2


class TokenBatch(NamedTuple):
    content: Tensor
    identity: Tensor
    """Which position or feature each token is."""
    prior: Tensor


class PostTokens(nn.Module):
    """One token for each post, with a sinusoidal encoding of its place in the window."""

    def __init__(self, columns: int, width: int, reply_weight: float) -> None:
        super().__init__()
        self._reply_weight = reply_weight
        # Two maps, since sources and replies can come from different encoders.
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
    """One token for each feature, made of its value in the source and its mean in the replies."""

    def __init__(self, columns: int, width: int) -> None:
        super().__init__()
        # From zero, so that a feature has only the effect that training gave it.
        self.source = nn.Parameter(torch.zeros(columns, width))
        self.replies = nn.Parameter(torch.zeros(columns, width))
        self.identity = nn.Parameter(torch.randn(columns, width))

    def forward(self, scaled: Tensor, batch: Batch) -> TokenBatch:
        source, count = batch.split(scaled)[0], batch.posts[:, 1:].sum(1, keepdim=True)
        replies = batch.sum_replies(scaled) / (count + _AVERAGE_REPLIES)
        content = source[..., None] * self.source + replies[..., None] * self.replies
        return TokenBatch(content, self.identity, torch.zeros_like(source))
