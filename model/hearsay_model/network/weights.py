"""A bundle's weights file, which holds the network and the stance model."""

import safetensors.torch
import torch

from hearsay_model.bundle import Bundle
from hearsay_model.network.unified import UnifiedNetwork
from hearsay_model.text.stance import SHAPE, StanceModel
from hearsay_shared.errors import HearsayError

_STANCE = "stance"


def pack(network: UnifiedNetwork, stance: StanceModel | None) -> bytes:
    tensors = {name: tensor.cpu() for name, tensor in network.state_dict().items()}
    if stance:
        tensors[_STANCE] = torch.from_numpy(stance.weights)
    return safetensors.torch.save(tensors)


def unpack(bundle: Bundle) -> tuple[UnifiedNetwork, StanceModel | None]:
    network = UnifiedNetwork(bundle.settings.legs, bundle.settings.network)
    try:
        tensors = safetensors.torch.load(bundle.weights)
        stance = tensors.pop(_STANCE).reshape(SHAPE) if _STANCE in tensors else None
        network.load_state_dict(tensors)
    except (RuntimeError, safetensors.SafetensorError) as error:
        raise HearsayError(
            f"model {bundle.version} is damaged: its weights do not fit its settings"
        ) from error
    network.eval().requires_grad_(False)
    return network, None if stance is None else StanceModel(stance.numpy())
