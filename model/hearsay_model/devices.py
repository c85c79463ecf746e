"""The choice of a CPU or GPU, and the precision and batches that suit it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from hearsay_shared.errors import HearsayError

T = TypeVar("T")
R = TypeVar("R")


def pick_device(name: str) -> torch.device:
    """Resolve `auto`, `cpu`, `cuda` or `cuda:N`. Asking for an absent GPU is an error."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise HearsayError(f"the device is set to {name}, but torch finds no such GPU")
    return device


def precision_for(device: torch.device) -> torch.autocast:
    """Return a context in which a GPU uses half precision for the steps that can bear it."""
    return torch.autocast(device.type, torch.half, enabled=device.type == "cuda")


def in_parts_that_fit(run: Callable[[Sequence[T]], R], items: Sequence[T]) -> list[R]:
    """Run a batch, halving it while the GPU's memory runs out, and return each part's result."""
    try:
        return [run(items)]
    except torch.OutOfMemoryError as error:
        if len(items) == 1:
            raise HearsayError(
                "the GPU has too little free memory; free some, or set HEARSAY_DEVICE=cpu"
            ) from error
    # Retry outside the handler, whose traceback still holds the failed batch's tensors.
    middle = len(items) // 2
    return in_parts_that_fit(run, items[:middle]) + in_parts_that_fit(run, items[middle:])
