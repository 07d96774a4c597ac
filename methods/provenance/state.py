"""Putting back what the user's modules hold, so that one piece of work leaves nothing behind for the next.

Research code keeps much in its modules: a network that is built on first use, a generator, a weight that the first
batch sets. Running the modules again would also renew all that, but would repeat whatever else they do on import.
"""

import os
import random
import sys
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from types import CellType, FunctionType, ModuleType
from typing import Any

from methods.provenance.places import is_users_module

_MOST_VALUES = 1_000_000  # A larger array is taken to be data, which nobody changes in place.
_HOLDERS = ("argparse", "types", "torch.nn")  # The attributes of their classes' objects are the user's.
_open: list["_Snapshot"] = []


@contextmanager
def restored(modules: Callable[[], Iterable[ModuleType]], script_names: Collection[str] = ()) -> Iterator[None]:
    """Encloses work after which these modules and the environment are as before. Of a script, some names count."""
    _open.append(snapshot := _Snapshot(modules, script_names))
    try:
        yield
    finally:
        _open.remove(snapshot)
        for undo in snapshot.undoing:
            undo()


def keep_import() -> None:
    """A module that has just been imported will not run again, so what it registered anywhere must stay."""
    for snapshot in _open:
        snapshot.take()


class _Snapshot:
    def __init__(self, modules: Callable[[], Iterable[ModuleType]], script_names: Collection[str]) -> None:
        self.modules, self.script_names = modules, script_names
        self.take()

    def take(self) -> None:
        self.undoing: list[Callable[[], object]] = [partial(_refill, os.environ, dict(os.environ))]
        waiting, seen = list[Any](), dict[int, Any]()
        for module in self.modules():
            self.undoing.append(partial(_refill, vars(module), dict(vars(module))))
            names = self.script_names if module.__name__ == "__main__" else vars(module)
            waiting += (value for name, value in vars(module).items() if name in names and not name.startswith("__"))
        while waiting:
            if id(value := waiting.pop()) not in seen:
                seen[id(value)] = value
                waiting += self._note(value)

    def _note(self, value: Any) -> Iterable[Any]:
        """Notes how to put one value back, and returns the values within it."""
        kind, undo = type(value), self.undoing.append
        torch, numpy = sys.modules.get("torch"), sys.modules["numpy"]
        if kind in (dict, OrderedDict, defaultdict):
            undo(partial(_refill, value, dict(value)))
            return list(value.values())
        if kind is list:
            undo(partial(value.__setitem__, slice(None), list(value)))
            return list(value)
        if issubclass(kind, type) and is_users_module(value.__module__):
            members = {name: member for name, member in vars(value).items() if not name.startswith("__")}
            undo(partial(_refill_class, value, members))
            return members.values()
        if kind is FunctionType and is_users_module(value.__module__):
            return vars(value), *(value.__defaults__ or ()), *(value.__closure__ or ())
        if kind is CellType and "empty" not in repr(value):
            undo(partial(setattr, value, "cell_contents", value.cell_contents))
            return [value.cell_contents]
        if kind is set:
            undo(partial(value.intersection_update, set(value)))
        elif hasattr(kind, "cache_clear") and _is_users_cache(value):
            undo(value.cache_clear)
        elif issubclass(kind, random.Random) and kind is not random.SystemRandom:
            undo(partial(value.setstate, value.getstate()))
        elif kind is numpy.random.Generator:
            undo(partial(setattr, value.bit_generator, "state", value.bit_generator.state))
        elif kind is numpy.random.RandomState or (torch and kind is torch.Generator):
            undo(partial(value.set_state, value.get_state()))
        elif kind is numpy.ndarray and value.size <= _MOST_VALUES and value.flags.writeable:
            undo(partial(numpy.copyto, value, value.copy()))
        elif torch and kind in (torch.Tensor, torch.nn.Parameter) and value.numel() <= _MOST_VALUES:
            undo(partial(setattr, value, "data", value.detach().clone()))
        elif is_users_module(kind.__module__) or kind.__module__.startswith(_HOLDERS):
            return [getattr(value, "__dict__", None)]
        return ()


def _is_users_cache(cached: Any) -> bool:
    """One that the user has put around a library's function bears that function's names."""
    home = getattr(cached, "__module__", None)
    return (
        is_users_module(home)
        or getattr(sys.modules.get(home or ""), getattr(cached, "__name__", ""), None) is not cached
    )


def _refill(values: Any, before: dict[Any, Any]) -> None:
    """A package keeps the submodules that were imported meanwhile."""
    for name in [name for name in values if name not in before and not isinstance(values[name], ModuleType)]:
        del values[name]
    values.update({name: value for name, value in before.items() if name not in values or values[name] is not value})


def _refill_class(kind: type, before: dict[str, Any]) -> None:
    for name in [name for name in vars(kind) if name not in before and not name.startswith("__")]:
        delattr(kind, name)
    for name, member in before.items():
        if vars(kind).get(name) is not member:
            setattr(kind, name, member)
