"""Letting users' files register classes in an installed BasicSR, or in fvcore, whose registry BasicSR copied.

Such a registry refuses a name that it has. But a user's file is often an edited copy of one of the library's own, two
repositories may use one name, and a notebook imports a file again for each command. So a user's entries are in the
registry only while their repository runs, and then take the place of the library's.
"""

import sys
from collections.abc import Collection
from copy import copy
from dataclasses import dataclass
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from methods.provenance.places import folder_found_in, is_installed, real_path, users_names

_REGISTRIES = ("basicsr.utils.registry", "fvcore.common.registry")
# basicsr 1.4.2, and every copy of it, imports one function from this module, which torchvision has dropped.
_DROPPED = "torchvision.transforms.functional_tensor"


@dataclass
class _Entry:
    table: dict[str, Any]
    name: str
    value: Any
    folder: Path  # Where its module was found.


_entries: list[_Entry] = []
_replaced: list[tuple[_Entry, Any]] = []  # The entries that are in their tables, each with what was there before.


def show(folders: Collection[Path]) -> None:
    """Leaves in the registries only the library's entries and those of the modules from these folders."""
    for name in _REGISTRIES:
        if module := sys.modules.get(name):
            _share(module)
    while _replaced:
        entry, before = _replaced.pop()
        if before is None:
            entry.table.pop(entry.name, None)
        else:
            entry.table[entry.name] = before
    for entry in _entries:
        if entry.folder in folders:
            _enter(entry)


def forget() -> None:
    show(())
    _entries.clear()


def _enter(entry: _Entry) -> None:
    _replaced.append((entry, entry.table.get(entry.name)))
    entry.table[entry.name] = entry.value


def _share(module: ModuleType) -> None:
    """A repository's own copy of the library is left alone, since nobody else registers there."""
    register = getattr(getattr(module, "Registry", None), "_do_register", None)
    if register is None or register.__module__ == __name__ or not is_installed(real_path(module.__file__ or "")):
        return

    def register_apart(registry: Any, name: str, value: Any, *more: Any, **options: Any) -> None:
        home = getattr(value, "__module__", None) or ""
        file = getattr(sys.modules.get(home), "__file__", None)
        if not file or home not in users_names:
            register(registry, name, value, *more, **options)
            return
        empty = copy(registry)
        empty._obj_map = {}
        register(empty, name, value, *more, **options)  # It may add a suffix to the name.
        for full_name in empty._obj_map:
            _entries.append(_Entry(registry._obj_map, full_name, value, folder_found_in(home, real_path(file))))
            _enter(_entries[-1])

    module.Registry._do_register = register_apart


def find_spec(name: str, path: Any) -> ModuleSpec | None:
    """None for any module but those that a registry needs."""
    if name == _DROPPED:
        return PathFinder.find_spec(name, path) or ModuleSpec(name, _Restored())
    spec = PathFinder.find_spec(name, path) if name in _REGISTRIES else None
    if spec is None or spec.origin is None or not is_installed(real_path(spec.origin)):
        return None
    spec.loader = _Sharing(name, spec.origin)
    return spec


def restore_dropped_module() -> None:
    sys.modules.setdefault(_DROPPED, import_module("torchvision.transforms._functional_tensor"))


class _Restored(Loader):
    def exec_module(self, module: ModuleType) -> None:
        del sys.modules[_DROPPED]
        restore_dropped_module()


class _Sharing(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _share(module)
