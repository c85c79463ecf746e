"""Where tensors live."""

import torch

from hearsay_shared.errors import HearsayError


def pick_device(name: str) -> torch.device:
    """Resolve `auto`, `cpu`, `cuda` or `cuda:N`. Asking for an absent GPU is an error."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise HearsayError(f"the device is set to {name}, but torch finds no such GPU")
    return device
