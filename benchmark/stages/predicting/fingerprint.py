"""Telling whether a call has changed a network: its tensors, its attributes, or what its code keeps elsewhere."""

import hashlib
import io
import logging
import pickle
import zlib
from types import CellType, FunctionType, ModuleType
from typing import Any

import torch
from torch import Tensor

from methods.provenance.loading import imported_by_us, preloaded
from methods.provenance.places import is_users_module

_STATELESS = (ModuleType, logging.Logger, property, staticmethod, classmethod)


def fingerprint(network: object) -> bytes | None:
    """It is the same for as long as nothing changes. None if the network holds something that cannot be looked into."""
    if (own := _digest(network)) is None:
        return None
    # A module's value that cannot be looked into, such as a lock, is left out: loading again would not renew it.
    modules = (*imported_by_us(), *preloaded.values())
    return own + b"".join(_digest(_own_values(module)) or _of_each_value(module) for module in modules)


def _of_each_value(module: ModuleType) -> bytes:
    return b"".join(_digest(value) or b"" for value in _own_values(module).values())


def _digest(value: object) -> bytes | None:
    text = io.BytesIO()
    try:
        _Describer(text).dump(value)
    except Exception:  # Any class may refuse to be pickled, in any way.
        return None
    return hashlib.sha256(text.getbuffer()).digest()


class _Describer(pickle.Pickler):
    """Pickle's walk reaches all that an object holds. What it writes here is never loaded."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            facts = value.shape, value.stride(), str(value.dtype), str(value.device), _checksum(value)
            return _described(facts, vars(value))
        if isinstance(value, FunctionType):
            return _described(id(value), (value.__closure__, value.__defaults__, vars(value)))
        if isinstance(value, CellType):
            return _described(id(value), [value.cell_contents])
        if isinstance(value, type) and is_users_module(value.__module__):
            return _described(id(value), _own_values(value))
        if isinstance(value, _STATELESS) or (isinstance(value, type) and value is not tuple):
            return _described(id(value))
        if isinstance(value, torch.nn.Module):  # Its class may leave attributes out of a pickle.
            return _described(id(type(value)), (type(value), vars(value)))
        return NotImplemented


def _described(facts: object, holds: object = None) -> tuple[Any, ...]:
    """Pickle notes an object before it writes what that holds, so references may form a circle."""
    return tuple, (facts,), holds


def _own_values(holder: object) -> dict[str, Any]:
    return {name: value for name, value in vars(holder).items() if not name.startswith(("__", "_abc_"))}


def _checksum(tensor: Tensor) -> int:
    """Of its values, since a write through `data` leaves no other trace."""
    return zlib.crc32(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
