"""Reading other people's weights: never by running their code, and never in part."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.io import loadmat
from torch import Tensor, nn

from zoomkit.errors import UserError
from zoomkit.nets import extra_state
from zoomkit.nets.checkpoint_files import Inert, read_checkpoint

State = dict[str, Tensor]
_WRAPPERS = ("state_dict", "model_state_dict", "params_ema", "params", "model", "net")
_EMA = re.compile(r"(?<![a-z])ema", re.IGNORECASE)
_DATA_PARALLEL = "module."
# Profilers and averages add these tensors to a network. Old files lack the last. No output depends on any of them.
_COUNTERS = ("total_ops", "total_params", "n_averaged", "num_batches_tracked")


def read_state(path: Path, key: str = "") -> State:
    """The tensors of a PyTorch or safetensors file, out of the usual wrappers or from under `key`."""
    found = read_checkpoint(path)
    while isinstance(found, Mapping) and (wrapper := _wrapper_in(found, key)):
        found = found[wrapper]
    tensors = _tensors_in(found) if isinstance(found, Mapping) else {}
    held = [found.get(name) for name in _WRAPPERS] if isinstance(found, Mapping) else [found]
    if not tensors and any(isinstance(each, Inert) for each in held):
        raise UserError(f"{path} holds a whole pickled network, whose code is never run: save its state_dict().")
    if not tensors:
        raise UserError(f"{path} holds no state dict: give a file of named tensors.")
    state = {name.replace("_orig_mod.", ""): tensor for name, tensor in tensors.items()}
    is_data_parallel = all(name.startswith(_DATA_PARALLEL) for name in state)
    return {name.removeprefix(_DATA_PARALLEL): tensor for name, tensor in state.items()} if is_data_parallel else state


def _wrapper_in(checkpoint: Mapping[Any, Any], key: str) -> Any:
    """Its one moving average comes before the usual names, since that is the network which its authors scored."""
    states = [name for name, each in checkpoint.items() if isinstance(each, Mapping) and _tensors_in(each)]
    averages = [name for name in states if _EMA.search(str(name))]
    preferred = (key, *(averages if len(averages) == 1 else ()), *_WRAPPERS)
    return next((name for name in preferred if name in states), None)


def _tensors_in(checkpoint: Mapping[Any, Any], depth: int = 3) -> State:
    """Networks may lie under names of their author's choosing, and an epoch or a note among their tensors."""
    found: State = {}
    for name, value in checkpoint.items():
        if not isinstance(name, str) or _is_counter(name):
            continue
        if isinstance(value, Tensor) or name.endswith(extra_state.KEY):
            found[name] = value
        elif isinstance(value, Mapping) and depth and "param_groups" not in value:  # That one is an optimiser.
            found |= {f"{name}.{inner}": each for inner, each in _tensors_in(value, depth - 1).items()}
    return found


def _is_counter(name: str) -> bool:
    return name.rpartition(".")[2] in _COUNTERS[:-1]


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
    state = {name: tensor for name, tensor in own.items() if name.endswith(_COUNTERS)} | state
    faults = [
        *(f"it lacks {name}" for name in own if name not in state),
        *(f"it has an extra {name}" for name in state if name not in own),
        *(
            f"its {name} is {tuple(state[name].shape)}, not {tuple(tensor.shape)}"
            for name, tensor in own.items()
            if name in state and not name.endswith(extra_state.KEY) and state[name].shape != tensor.shape
        ),
    ]
    if faults:
        raise UserError(f"{path} is for another network or scale than {wanted} ({faults[0]}): correct one of them.")
    network.load_state_dict(state)
