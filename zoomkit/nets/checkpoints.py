"""Reading other people's weights: never by running their code, and never in part."""

import pickle
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path, PosixPath
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from scipy.io import loadmat
from torch import Tensor, nn

from zoomkit.errors import UserError

State = dict[str, Tensor]
_WRAPPERS = ("state_dict", "model_state_dict", "params_ema", "params", "model", "net")
_EMA = re.compile(r"(?<![a-z])ema", re.IGNORECASE)
_DATA_PARALLEL = "module."
# Frameworks save their options and best scores beside the weights. Building these runs no code of the file's.
_HARMLESS: list[Any] = [
    Namespace,
    PosixPath,
    np.dtype,
    np.float64(0).__reduce__()[0],
    type(np.dtype("f8")),
    type(np.dtype("f4")),
]


def read_state(path: Path, key: str = "") -> State:
    """The tensors of a PyTorch or safetensors file, out of the usual wrappers or from under `key`."""
    try:
        with torch.serialization.safe_globals(_HARMLESS):
            is_pickled = path.suffix.lower() != ".safetensors"
            found = torch.load(path, "cpu", weights_only=True) if is_pickled else load_file(path)
    except pickle.UnpicklingError:
        raise UserError(
            f"{path} is not a plain state dict, and may hold code, which is never run: save only its tensors."
        ) from None
    except Exception as error:  # a damaged archive fails in many ways
        raise UserError(f"{path} is truncated or not a checkpoint: download it again.") from error
    for wrapper in (key, *_only_average(found), *_WRAPPERS) if isinstance(found, Mapping) else ():
        if isinstance(found.get(wrapper), Mapping):
            found = found[wrapper]
            break
    if isinstance(found, Mapping) and not _is_state(found):  # Its networks lie under names of its author's choosing.
        found = {f"{outer}.{name}": own[name] for outer, own in found.items() if _is_state(own) for name in own}
    if not _is_state(found):
        raise UserError(f"{path} holds no state dict: give a file of named tensors.")
    state = {name.replace("_orig_mod.", ""): tensor for name, tensor in found.items()}
    is_data_parallel = all(name.startswith(_DATA_PARALLEL) for name in state)
    return {name.removeprefix(_DATA_PARALLEL): tensor for name, tensor in state.items()} if is_data_parallel else state


def _only_average(checkpoint: Mapping[Any, Any]) -> list[Any]:
    """The name of its moving average, if it has just one. That is the network which its authors scored."""
    names = [name for name, each in checkpoint.items() if _EMA.search(str(name)) and _is_state(each)]
    return names if len(names) == 1 else []


def _is_state(value: Any) -> bool:
    is_named = isinstance(value, Mapping) and bool(value) and all(isinstance(name, str) for name in value)
    return is_named and all(isinstance(each, Tensor) for each in value.values())


def load_network_in(state: State, load: Callable[[State], None], path: Path) -> None:
    """A training framework saves a network under a prefix, perhaps beside a critic or its own average, which wins.

    `load` raises UserError for tensors that are not its network.
    """
    try:
        return load(state)
    except UserError as error:
        mismatch = error
    fitting: dict[str, State] = {}
    for prefix in _prefixes(state):
        inner = {name.removeprefix(prefix): each for name, each in state.items() if name.startswith(prefix)}
        if any(list(map(id, inner.values())) == list(map(id, each.values())) for each in fitting.values()):
            continue  # A loader may itself take a prefix off.
        with suppress(UserError):
            load(inner)
            fitting[prefix] = inner
    chosen = [prefix for prefix in fitting if _EMA.search(prefix)] or list(fitting)
    if not chosen:
        raise mismatch
    if len(chosen) > 1:
        raise UserError(f"{path} holds this network as both {chosen[0]}* and {chosen[1]}*: save the one that you mean.")
    load(fitting[chosen[0]])


def _prefixes(state: State) -> list[str]:
    """Those that hold a fair share of the tensors. A numbered one is a layer, and no wrapper."""
    starts = (name.split(".")[:-1][:depth] for name in state for depth in (1, 2, 3) if name.count(".") >= depth)
    counts = Counter(".".join(start) + "." for start in starts if not any(map(str.isdigit, start)))
    return [prefix for prefix, count in counts.most_common(12) if 10 * count >= len(state)]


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
    if own.keys() == {_DATA_PARALLEL + name for name in state}:  # The prefix was the network's own.
        state = {_DATA_PARALLEL + name: tensor for name, tensor in state.items()}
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
