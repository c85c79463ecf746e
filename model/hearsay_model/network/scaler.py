"""Standard scores for a leg's matrix."""

import torch
from torch import Tensor, nn

from hearsay_shared.scores import LegSpec, Unit

_CLIP = 4.0
_SOURCE, _REPLY = 0, 1


class Scaler(nn.Module):
    """Compares a source with the training sources, and a reply with the training replies.

    A missing value becomes the average, 0, so it has no effect.
    """

    mean: Tensor
    inverse_spread: Tensor
    logarithmic: Tensor

    def __init__(self, leg: LegSpec) -> None:
        super().__init__()
        logarithmic = [feature.unit in (Unit.COUNT, Unit.DAYS) for feature in leg.features]
        self.register_buffer("logarithmic", torch.tensor(logarithmic, dtype=torch.bool))
        self.register_buffer("mean", torch.zeros(2, leg.columns))
        self.register_buffer("inverse_spread", torch.ones(2, leg.columns))

    def fit(self, values: Tensor, known: Tensor) -> None:
        """Learn from [window, post, column]. A column that never varies is ignored from then on."""
        values = self._compress(values)
        for role, posts in ((_SOURCE, slice(0, 1)), (_REPLY, slice(1, None))):
            sample, weight = values[:, posts], known[:, posts]
            count = weight.sum((0, 1)).clamp(min=1)
            self.mean[role] = (sample * weight).sum((0, 1)) / count
            spread = (((sample - self.mean[role]) * weight).square().sum((0, 1)) / count).sqrt()
            self.inverse_spread[role] = torch.where(spread > 1e-5, 1 / spread, 0)

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        role = torch.arange(values.shape[1], device=values.device).clamp(max=_REPLY)
        scores = (self._compress(values) - self.mean[role]) * self.inverse_spread[role]
        return scores.clamp(-_CLIP, _CLIP) * known

    def _compress(self, values: Tensor) -> Tensor:
        if not len(self.logarithmic):
            return values
        return torch.where(self.logarithmic, values.clamp(min=0).log1p(), values)
