"""Standard scores for a leg's matrix."""

import torch
from torch import Tensor, nn

from hearsay_model.network.batch import Batch
from hearsay_shared.scores import LegSpec, Unit

_CLIP = 4.0
_LOGARITHMIC = (Unit.COUNT, Unit.DAYS, Unit.MINUTES)


class Scaler(nn.Module):
    """Compares a source with the training sources, and a reply with the training replies.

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
        """A column that never varies is ignored from then on."""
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
