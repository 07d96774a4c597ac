"""Importing methods' code so that we know the very text that runs.

During a command, a file is read once. Keys and imports both use that text, whatever is saved over the file meanwhile.
Python's own bytecode cache is bypassed, as it misses an edit that keeps a file's size and second. Outside a command,
imports are Python's own.
"""

import os
import sys
import zlib
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar

from methods.provenance import registries, repositories, unimportable, watching
from methods.provenance.places import (
    USERS_PREFIX,
    folder_found_in,
    is_harness,
    is_installed,
    is_ours,
    real_path,
    users_names,
)
from methods.provenance.state import keep_import

T = TypeVar("T")
_texts: dict[Path, bytes] = {}
_specs: dict[Path, ModuleSpec | None] = {}  # Of the modules that were loaded when the last command ended.
_remembered: dict[Hashable, Any] = {}
_commands = 0
preloaded: dict[Path, ModuleType] = {}  # The user's modules that were there before the command.


def text_of(path: Path) -> bytes:
    """The text that this process runs, or would run, for the file."""
    if path not in _texts:
        _texts[path] = path.read_bytes()
    return _texts[path]


def state() -> object:
    """It changes whenever a module's name could lead to another file or text."""
    return (_commands, len(_texts), len(sys.modules), tuple(sys.path)) if _Finder in sys.meta_path else object()


def once_a_command(key: Hashable, find: Callable[[], T]) -> T:
    """Returns what `find` gave for this key earlier in the command, during which no code changes."""
    if _Finder not in sys.meta_path:
        return find()
    if key not in _remembered:
        _remembered[key] = find()
    return _remembered[key]


def texts() -> dict[Path, bytes]:
    return dict(_texts)


def is_imported_by_us(module: str) -> bool:
    return module in users_names


def imported_by_us() -> list[ModuleType]:
    """The user's modules that will be forgotten when the command ends."""
    return list(dict.fromkeys(module for _, module in repositories.imported))


def module_from(path: Path) -> ModuleType | None:
    """The module that this file has become, under whichever name."""
    own = (module for module in imported_by_us() if is_from(module, path))
    return next(own, preloaded.get(path))


def is_from(module: ModuleType, path: Path) -> bool:
    file = getattr(module, "__file__", None)
    return isinstance(file, str) and real_path(file) == path


def users_modules() -> list[ModuleType]:
    return [*imported_by_us(), *preloaded.values(), sys.modules["__main__"]]


def adopt(parents_texts: Mapping[Path, bytes]) -> None:
    """Makes a worker run the code that its parent planned with."""
    _texts.update(parents_texts)
    preloaded.update(_users_among(_loaded_modules()))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)


@contextmanager
def fresh_code() -> Iterator[None]:
    """Encloses one command. It forgets the user's modules that it imports, so the next one reads them again."""
    global _commands
    if _Finder in sys.meta_path:
        yield
        return
    repositories.start_again()
    invalidate_caches()
    _commands += 1
    loaded = _loaded_modules()
    # A module that the user has imported or reloaded since the last command has a new spec.
    unchanged = {path for path, module in loaded.items() if path in _specs and module.__spec__ is _specs[path]}
    kept_texts = {path: text_of(path) if path in unchanged else path.read_bytes() for path in loaded}
    _texts.clear()
    _texts.update(kept_texts)
    preloaded.clear()
    preloaded.update(_users_among(loaded))
    watching.start_again(unchanged)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)
    try:
        yield
    finally:
        sys.meta_path.remove(_Finder)
        repositories.forget_modules()
        _remembered.clear()
        _specs.clear()
        _specs.update({path: module.__spec__ for path, module in _loaded_modules().items()})


def _loaded_modules() -> dict[Path, ModuleType]:
    """Ours and the user's, by their files."""
    modules = (module for module in list(sys.modules.values()) if type(module) is ModuleType)
    files = {file: module for module in modules if isinstance(file := vars(module).get("__file__"), str)}
    paths = {real_path(file): module for file, module in files.items() if file.endswith(".py")}
    return {path: module for path, module in paths.items() if _is_followed(path) and path.is_file()}


def _users_among(modules: dict[Path, ModuleType]) -> dict[Path, ModuleType]:
    """A script is left out, since it is still running, and its classes are followed in memory."""
    scripts = ("__main__", "__mp_main__")
    return {path: module for path, module in modules.items() if not is_ours(path) and module.__name__ not in scripts}


def _is_followed(path: Path) -> bool:
    return is_ours(path) or not is_installed(path)


class Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(text_of(real_path(self.path)), self.path)

    def exec_module(self, module: ModuleType) -> None:
        path = real_path(self.path)
        watching.note_module(path)
        if is_ours(path):
            super().exec_module(module)
            return
        from zoomkit.seeds import seeded  # It brings in NumPy, which `--help` does without.

        if watching.is_on():
            repositories.register(module.__name__, module)
        watching.uses.pop(path, None)
        if b"import torch" in text_of(path) or b"from torch" in text_of(path):
            import_module("torch")
        # What it draws on import is then the same in every process, and a seed that it sets does not last.
        folder = folder_found_in(module.__name__, path)
        with watching.watch(), seeded(zlib.crc32(os.fsencode(path.name))), repositories.noting_effects(folder):
            try:
                super().exec_module(module)
            except BaseException:
                repositories.imported[:] = [each for each in repositories.imported if each[1] is not module]
                raise
        keep_import()


class _Version(unimportable.Version):
    def exec_module(self, module: ModuleType) -> None:
        repositories.register(module.__name__, module)
        super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if spec := registries.find_spec(name, path):
            return spec
        if path and not any(_is_followed(real_path(os.path.abspath(folder))) for folder in path):  # noqa: PTH100
            return None  # Importing torch asks for thousands of its own modules.
        if path:
            spec = PathFinder.find_spec(name, path, target) or unimportable.dotted_spec(name, path)
        else:
            spec = repositories.find_spec(name)
        if spec is None and (version := unimportable.version_file(name, path or ())):
            return ModuleSpec(name, _Version(version))
        if spec and spec.loader is None and watching.is_on():
            folders = list(spec.submodule_search_locations or ())
            if not any(is_installed(place) or is_ours(place) for place in map(real_path, folders)):
                return repositories.namespace(name, folders)
        if spec is None or spec.origin is None or type(spec.loader) is not SourceFileLoader:
            return spec
        file = real_path(spec.origin)
        if is_ours(file):
            spec.loader = spec.loader if is_harness(name) else Loader(name, spec.origin)
        elif (known := module_from(file)) and known.__name__.startswith(USERS_PREFIX):
            spec.loader = repositories.Existing({name: known})  # A row has named this file by its path.
        elif _is_followed(file):
            spec.loader = Loader(name, spec.origin)
        return spec
