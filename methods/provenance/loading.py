"""Importing methods' code so that we know the very text that runs.

During a command, a file is read once. Keys and imports both use that text, whatever is saved over the file meanwhile.
Python's own bytecode cache is bypassed, as it misses an edit that keeps a file's size and second.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from methods.provenance import watching
from methods.provenance.places import is_harness, is_installed, is_ours, real_path

_texts: dict[Path, bytes] = {}
_imported_by_us: set[str] = set()
_added_to_path: dict[str, str] = {}
_in_command = False
_commands = 0
preloaded: dict[Path, ModuleType] = {}  # The user's modules that were there before the command.
as_imported: dict[Path, dict[str, Any]] = {}  # What their text alone gives, once this command has looked.


def text_of(path: Path) -> bytes:
    """The text that this process runs, or would run, for the file."""
    if path not in _texts:
        _texts[path] = path.read_bytes()
    return _texts[path]


def state() -> object:
    """It changes whenever a module's name could lead to another file or text."""
    return (_commands, len(_texts), len(sys.modules), tuple(sys.path)) if _in_command else object()


def texts() -> dict[Path, bytes]:
    return dict(_texts)


def adopt(parents_texts: Mapping[Path, bytes]) -> None:
    """Makes a worker run the code that its parent planned with."""
    global _in_command
    _texts.update(parents_texts)
    _in_command = True


@contextmanager
def fresh_code() -> Iterator[None]:
    """Encloses one command. It forgets the user's modules that it imports, so the next one reads them again."""
    global _in_command, _commands
    if _in_command:
        yield
        return
    # Entries are told by identity, since the user may have added the same folder.
    sys.path[:] = [entry for entry in sys.path if entry is not _added_to_path.get(entry)]
    invalidate_caches()
    _commands += 1
    loaded = _note_loaded_modules()
    preloaded.clear()
    as_imported.clear()
    preloaded.update({path: module for path, module in loaded.items() if not is_ours(path)})
    for path in _texts.keys() - loaded.keys():
        del _texts[path]
    watching.start_again(loaded)
    _in_command = True
    try:
        yield
    finally:
        _in_command = False
        for name in _imported_by_us:
            sys.modules.pop(name, None)
        _imported_by_us.clear()


def add_to_path(folder: Path, first: bool = False) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(
            0 if first else len(sys.path), _added_to_path.setdefault(str(folder), os.fsdecode(bytes(folder)))
        )


def _note_loaded_modules() -> dict[Path, ModuleType]:
    """Keeps the text of those that were imported before us or by another loader, and returns all by their files."""
    modules = (module for module in list(sys.modules.values()) if type(module) is ModuleType)
    files = {file: module for module in modules if isinstance(file := vars(module).get("__file__"), str)}
    paths = {real_path(file): module for file, module in files.items() if file.endswith(".py")}
    followed = {
        path: each for path, each in paths.items() if (is_ours(path) or not is_installed(path)) and path.is_file()
    }
    for path in followed:
        text_of(path)
    return followed


class Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        path = real_path(self.path)
        if not _in_command:  # The user is importing or reloading it, and means the file as it is now.
            _texts.pop(path, None)
        return self.source_to_code(text_of(path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        path = real_path(self.path)
        if is_ours(path):
            super().exec_module(module)
            return
        if _in_command and watching.is_on():
            _imported_by_us.add(module.__name__)
        watching.uses.pop(path, None)
        with watching.watch():
            super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and not is_harness(name):
            file = real_path(spec.origin)
            if is_ours(file) or not is_installed(file):
                spec.loader = Loader(name, spec.origin)
        return spec


_note_loaded_modules()
sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)
