"""Windows of different lengths, padded into tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hearsay_model.matrix import Features


@dataclass(frozen=True)
class Batch:
    posts: Tensor
    """[window, post]: true for a post, false for padding."""
    values: dict[str, Tensor]
    """By leg, [window, post, column]."""
    known: dict[str, Tensor]
    """Like `values`: false for padding and for missing values."""

    @classmethod
    def of(cls, windows: Sequence[Features], device: torch.device) -> "Batch":
        lengths = np.array([len(window.post_ids) for window in windows])
        posts = np.arange(lengths.max()) < lengths[:, None]
        values, known = {}, {}
        for leg, first in windows[0].matrices.items():
            matrices = [window.matrices[leg] for window in windows]
            padded = np.zeros((*posts.shape, first.values.shape[1]), dtype=first.values.dtype)
            padded[posts] = np.concatenate([matrix.values for matrix in matrices])
            present = np.zeros(padded.shape, dtype=np.bool_)
            present[posts] = ~np.concatenate([matrix.missing for matrix in matrices])
            values[leg] = torch.from_numpy(padded).to(device).float()
            known[leg] = torch.from_numpy(present).to(device)
        return cls(torch.from_numpy(posts).to(device), values, known)
