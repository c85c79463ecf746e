"""Self-attention and attention pooling.

Each takes `steering`, the tokens as they are used to compute weights, apart from `content`, the
tokens that those weights mix. `prior` is added to the attention logits; -inf hides padding.
"""

import torch
from torch import Tensor, nn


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
    """Reduces tokens to their weighted mean, and gives the weights."""

    def __init__(self, width: int) -> None:
        super().__init__()
        last = nn.Linear(width, 1, bias=False)
        # Attention starts even. From a random start, the seed would pick the favorite token.
        nn.init.zeros_(last.weight)
        self.rate = nn.Sequential(nn.Linear(width, width), nn.Tanh(), last)

    def forward(self, content: Tensor, steering: Tensor, prior: Tensor) -> tuple[Tensor, Tensor]:
        weights = torch.softmax(self.rate(steering).squeeze(-1) + prior, dim=-1)
        return (weights.unsqueeze(-1) * content).sum(1), weights
