"""What a layer's `get_extra_state` returns, as a tensor of bytes, so that all weights can be treated as tensors."""

import io
import pickle
from typing import Any

import torch
from torch import Tensor, nn

from zoomkit.errors import UserError

KEY = "_extra_state"  # torch's name for it, after the layer's own.
_MARK = b"extra state:"


def keep_as_tensors(network: nn.Module) -> None:
    """From now on its state dict holds only tensors. It loads such a state dict as well as one of its own kind."""
    for layer in network.modules():
        if type(layer).get_extra_state is not nn.Module.get_extra_state:
            layer.register_state_dict_post_hook(_pack_in)
            layer.register_load_state_dict_pre_hook(_unpack_in)


def packed(value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value
    buffer = io.BytesIO()
    torch.save(value, buffer)
    return torch.frombuffer(bytearray(_MARK + buffer.getvalue()), dtype=torch.uint8)


def unpacked(value: Any) -> Any:
    is_bytes = isinstance(value, Tensor) and value.dtype == torch.uint8
    if not is_bytes or not (data := value.cpu().numpy().tobytes()).startswith(_MARK):
        return value
    try:
        return torch.load(io.BytesIO(data.removeprefix(_MARK)), "cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise UserError(
            "a layer's extra state may hold code, which is never run: let `get_extra_state` return only tensors, "
            "numbers and texts, in any lists and dicts."
        ) from None


def _pack_in(layer: nn.Module, state: dict[str, Any], prefix: str, *details: Any) -> None:
    state[prefix + KEY] = packed(state[prefix + KEY])
    unpacked(state[prefix + KEY])  # What could not be loaded again is refused before it is trained.


def _unpack_in(layer: nn.Module, state: dict[str, Any], prefix: str, *details: Any) -> None:
    if prefix + KEY in state:
        state[prefix + KEY] = unpacked(state[prefix + KEY])
