"""Windows of different lengths, as tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hearsay_model.matrix import Features, Matrix


@dataclass(frozen=True)
class Batch:
    """A batch of windows as unpadded rows: first all the sources, and then all the replies."""

    posts: Tensor
    """[window, place]: true where the window has a post."""
    owners: Tensor
    """[row]: the row's window."""
    values: dict[str, Tensor]
    """By leg, [row, column]."""
    known: dict[str, Tensor]
    """Like `values`: false for missing values."""

    @classmethod
    def of(cls, windows: Sequence[Features], device: torch.device) -> "Batch":
        lengths = np.array([len(window.post_ids) for window in windows])
        posts = np.arange(lengths.max()) < lengths[:, None]
        owners, places = posts.nonzero()
        order = np.argsort(places > 0, kind="stable")
        values, known = {}, {}
        for leg in windows[0].matrices:
            matrix = Matrix.join([window.matrices[leg] for window in windows]).take(order)
            values[leg] = torch.from_numpy(matrix.values).to(device).float()
            known[leg] = torch.from_numpy(~matrix.missing).to(device)
        mask, owner = (torch.from_numpy(each).to(device) for each in (posts, owners[order]))
        return cls(mask, owner, values, known)

    def split(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Return the sources' rows and the replies' rows."""
        return rows[: len(self.posts)], rows[len(self.posts) :]

    def sum_replies(self, rows: Tensor) -> Tensor:
        """Sum the rows of each window's replies, as [window, ...]."""
        return self.pad(*self.split(rows))[:, 1:].sum(1)

    def pad(self, sources: Tensor, replies: Tensor) -> Tensor:
        """Arrange rows as [window, place, ...], with zeros where a window has no post."""
        padded = sources.new_zeros(*self.posts.shape, *sources.shape[1:])
        padded[:, 0] = sources
        padded[:, 1:][self.posts[:, 1:]] = replies.to(padded.dtype)
        return padded
