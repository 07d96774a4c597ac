"""Letting each repository see its own modules, though Python knows only one module by each name.

While one repository's code runs, the modules whose names it would resolve otherwise wait on a shelf. No file runs
twice: a module comes back from the shelf for whoever resolves its name to the same place.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from methods.provenance import registries
from methods.provenance.places import OUR_PACKAGES, USERS_PREFIX, is_installed, real_path, users_names
from methods.provenance.unimportable import dotted_spec, file_name, module_name

Family = dict[str, ModuleType]  # A top-level module with its submodules, by their names.


@dataclass(frozen=True)
class Repository:
    """Where some code imports from. With no folders it imports as Python does."""

    folders: tuple[Path, ...] = ()
    homes: tuple[tuple[str, Path], ...] = ()  # The folder of each top-level name that it is known to import.
    preferred: frozenset[str] = frozenset()  # The names for which it has its own copy, if they are a library's too.

    def beside_ours(self) -> "Repository":
        """For work in which the harness runs too, and so needs its own `methods`, and libraries such as `lpips`."""
        libraries = {name for name in self.preferred if _is_library(name)}
        return replace(self, preferred=self.preferred - libraries - set(OUR_PACKAGES))


@dataclass
class _Effects:
    """What the modules of one folder did to their process as they were imported."""

    first_on_path: list[str] = field(default_factory=list)
    last_on_path: list[str] = field(default_factory=list)
    working_folder: Path | None = None


@dataclass
class _State:
    repository: Repository = Repository()
    is_running: bool = False  # Afterwards its modules stay in sight, but no longer in the place of libraries.
    usual_path: list[str] = field(default_factory=lambda: list(sys.path))
    added_to_path: list[str] = field(default_factory=list)  # They are told by identity: the user may add the same.
    known_folders: dict[Path, None] = field(default_factory=dict)
    effects: defaultdict[Path, _Effects] = field(default_factory=lambda: defaultdict(_Effects))
    shelf: dict[tuple[str, Path | None], Family] = field(default_factory=dict)
    displaced: dict[str, Path | None] = field(default_factory=dict)  # The places of modules that we did not import.


_now = _State()
imported: list[tuple[str, ModuleType]] = []  # The user's modules that this command has imported, by all their names.


@contextmanager
def inside(repository: Repository) -> Iterator[None]:
    outer = _now.repository if _now.is_running else None
    _switch(repository, is_running=True)
    try:
        yield
    finally:
        _switch(outer or repository, is_running=outer is not None)


def register(name: str, module: ModuleType) -> None:
    """Makes the module importable by this name until the command ends."""
    sys.modules[name] = module
    imported.append((name, module))
    users_names.add(name)


def start_again() -> None:
    global _now
    sys.path[:] = _without_added(sys.path)
    _now = _State()
    registries.forget()


def forget_modules() -> None:
    """Ends a command. The last repository stays on the path, for a model that was handed to the user."""
    for name, module in imported:
        if sys.modules.get(name) is module:
            del sys.modules[name]
    for name, place in _now.displaced.items():
        sys.modules.update(_now.shelf.get((name, place), {}))
    for forgotten in (imported, users_names, _now.shelf, _now.displaced):
        forgotten.clear()


@contextmanager
def noting_effects(folder: Path) -> Iterator[None]:
    """Encloses the import of a module that was found in this folder."""
    path_before, folder_before = list(sys.path), Path.cwd()
    yield
    effects, is_first = _now.effects[folder], True
    for index, entry in enumerate(sys.path):
        if _is_among(entry, path_before):
            is_first = False
        elif not is_installed(place := Path(entry).resolve()):  # A library may extend the path for itself.
            sys.path[index] = _added(place)
            (effects.first_on_path if is_first else effects.last_on_path).append(sys.path[index])
    if Path.cwd() != folder_before:
        effects.working_folder = Path.cwd()


def working_folder() -> Path | None:
    """The folder that the running repository changed to as it was imported, if it did."""
    return next((each.working_folder for each in _effects(_now.repository) if each.working_folder), None)


def find_spec(name: str) -> ModuleSpec | None:
    """Of a top-level name, for the running repository. Only as a last resort may it be another repository's."""
    spec = _own_spec(name) or PathFinder.find_spec(name) or _spec_in(name, list(_now.known_folders))
    if spec and (family := _now.shelf.get((name, _place(spec)))):
        spec.loader = Existing(family)
    return spec


class Existing(Loader):
    """Gives an import the modules that have already run."""

    def __init__(self, family: Family) -> None:
        self.family = family

    def exec_module(self, module: ModuleType) -> None:
        for name, existing in self.family.items():
            register(name, existing)


def namespace(name: str, folders: list[str]) -> ModuleSpec:
    """For a package with no `__init__.py`. Python's own would outlast the command, and take in other repositories'."""
    spec = ModuleSpec(name, _Namespace(), is_package=True)
    spec.submodule_search_locations = folders
    return spec


class _Namespace(Loader):
    def exec_module(self, module: ModuleType) -> None:
        register(module.__name__, module)


def _own_spec(name: str) -> ModuleSpec | None:
    """None unless the name is the repository's own."""
    if name in sys.stdlib_module_names:
        return None
    is_usual = [_is_among(entry, _now.usual_path) for entry in sys.path]
    first = sys.path[: is_usual.index(True)] if any(is_usual) else []
    others = [entry for entry, usual in zip(sys.path, is_usual, strict=True) if not usual]
    home = [str(folder) for known, folder in _now.repository.homes if known == name]
    own = _spec_in(name, [Path(entry).resolve() for entry in (*first, *home, *others)])
    if own is None or (_now.is_running and name in _now.repository.preferred):
        return own
    usual = _place(PathFinder.find_spec(name))
    return None if name in OUR_PACKAGES or (usual and is_installed(usual)) else own


def _is_library(name: str) -> bool:
    place = _place(PathFinder.find_spec(name, _now.usual_path))
    return place is not None and is_installed(place)


def _spec_in(name: str, folders: list[Path]) -> ModuleSpec | None:
    for folder in folders:
        spec = PathFinder.find_spec(name, [str(folder)]) or dotted_spec(name, [folder])
        if spec and spec.origin:
            return spec
        if spec and (any((folder / file_name(name)).glob("*.py")) or _is_home(name, folder)):
            return namespace(name, [str(folder / file_name(name))])
    return None


def _is_home(name: str, folder: Path) -> bool:
    return (name, folder) in _now.repository.homes


def _place(spec: ModuleSpec | None) -> Path | None:
    """Its file, or the folder of a package that has none."""
    if spec is None:
        return None
    found = spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), None)
    return real_path(os.path.abspath(found)) if found else None  # noqa: PTH100 (`real_path` is cached by its text.)


def _switch(repository: Repository, is_running: bool) -> None:
    before = _now.repository
    if (repository, is_running) == (before, _now.is_running):
        return
    _now.repository, _now.is_running = repository, is_running
    _now.known_folders |= dict.fromkeys(repository.folders)
    effects = _effects(repository)
    first = [entry for each in effects for entry in each.first_on_path]
    last = [*map(_added, repository.folders), *(entry for each in effects for entry in each.last_on_path)]
    _now.usual_path = _without_added(sys.path)
    sys.path[:] = [*first, *_now.usual_path, *last] if is_running else [*_now.usual_path, *first, *last]
    for entry in [entry for entry in sys.path_importer_cache if not Path(entry).is_absolute()]:
        del sys.path_importer_cache[entry]  # An entry such as ".." means another folder to each repository.
    folders = [Path(entry) for entry in (*first, *last)]
    for name in _contested(folders if repository != before else []) | repository.preferred:
        _settle(name)
    registries.show(folders if is_running else [])


def _effects(repository: Repository) -> list[_Effects]:
    return [_now.effects[folder] for folder in repository.folders if folder in _now.effects]


def _contested(folders: list[Path]) -> set[str]:
    """The top-level names that may have to change hands."""
    stems = (path.name.removesuffix(".py") for folder in folders for path in folder.glob("*"))
    beside = set(map(module_name, stems)) & sys.modules.keys()
    ours = {name for name, module in imported if name.isidentifier() and not name.startswith(USERS_PREFIX)}
    return (beside - {"__main__"}) | ours | {name for name, _ in _now.shelf}


def _settle(name: str) -> None:
    """Gives the name to the module that the running repository means by it."""
    own, loaded = _own_spec(name), sys.modules.get(name)
    is_imported = any(module is loaded for _, module in imported)
    if own is None and name in _now.displaced:
        wanted = _now.displaced[name]
    elif own is None and loaded and not is_imported:
        return
    else:
        wanted = _place(own or PathFinder.find_spec(name))
    if loaded:
        if (place := _place(getattr(loaded, "__spec__", None))) == wanted:
            return
        members = [known for known in sys.modules if known.partition(".")[0] == name]
        _now.shelf[name, place] = {known: sys.modules.pop(known) for known in members}
        if not is_imported:
            _now.displaced.setdefault(name, place)
    sys.modules.update(_now.shelf.pop((name, wanted), {}))


def _added(folder: Path) -> str:
    if known := next((entry for entry in _now.added_to_path if entry == str(folder)), None):
        return known
    _now.added_to_path.append(os.fsdecode(bytes(folder)))
    return _now.added_to_path[-1]


def _without_added(entries: list[str]) -> list[str]:
    return [entry for entry in entries if not _is_among(entry, _now.added_to_path)]


def _is_among(entry: str, entries: list[str]) -> bool:
    return any(entry is other for other in entries)
