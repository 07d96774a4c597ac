"""Reading other people's weights: never by running their code, and never in part."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from scipy.io import loadmat
from torch import Tensor, nn

from zoomkit.errors import UserError

State = dict[str, Tensor]
_WRAPPERS = ("state_dict", "model_state_dict", "params_ema", "params", "model", "net")


def read_state(path: Path, key: str = "") -> State:
    """The tensors of a PyTorch or safetensors file, out of the usual wrappers or from under `key`."""
    try:
        found = load_file(path) if path.suffix.lower() == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise UserError(
            f"{path} is not a plain state dict, and may hold code, which is never run: save only its tensors."
        ) from None
    except Exception as error:  # a damaged archive fails in many ways
        raise UserError(f"{path} is truncated or not a checkpoint: download it again.") from error
    for wrapper in (key, *_WRAPPERS) if isinstance(found, Mapping) else ():
        if isinstance(found.get(wrapper), Mapping):
            found = found[wrapper]
            break
    if not isinstance(found, Mapping) or not found or not all(isinstance(each, Tensor) for each in found.values()):
        raise UserError(f"{path} holds no state dict: give a file of named tensors.")
    return {name.removeprefix("module."): tensor for name, tensor in found.items()}


def read_matlab(path: Path, variable: str) -> Any:
    try:
        return loadmat(path, simplify_cells=True)[variable]
    except Exception as error:  # as above
        raise UserError(f"{path} is not a MATLAB file with `{variable}` in it: give the official file.") from error


def from_matlab(array: Any, like: Tensor) -> Tensor:
    """A MatConvNet filter (h, w, in, out), whose axes of length 1 were dropped, in PyTorch's order."""
    tensor = torch.tensor(np.asarray(array, np.float32))
    stored = tuple(like.shape[axis] for axis in (2, 3, 1, 0)) if like.ndim == 4 else like.shape
    if tensor.squeeze().shape != tuple(side for side in stored if side > 1):
        return tensor  # `load_whole` says what is wrong
    return tensor.reshape(stored).permute(3, 2, 0, 1) if like.ndim == 4 else tensor.reshape(stored)


def load_whole(network: nn.Module, state: State, path: Path, wanted: str) -> None:
    """Every tensor must be there, in its shape, and no other."""
    own = network.state_dict()
    faults = [
        *(f"it lacks {name}" for name in own if name not in state),
        *(f"it has an extra {name}" for name in state if name not in own),
        *(
            f"its {name} is {tuple(state[name].shape)}, not {tuple(tensor.shape)}"
            for name, tensor in own.items()
            if name in state and state[name].shape != tensor.shape
        ),
    ]
    if faults:
        raise UserError(f"{path} is for another network or scale than {wanted} ({faults[0]}): correct one of them.")
    network.load_state_dict(state)
