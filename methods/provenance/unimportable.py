"""Modules of a repository that Python would not find: those with a dot in their name, and those not yet generated."""

from collections.abc import Iterable
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType

_DOT = "\N{ONE DOT LEADER}"  # It reads like a dot, but does not separate a package from its module.
_WRITTEN_BY_SETUP = ("version", "_version")


def module_name(file_name: str) -> str:
    """The name by which a folder such as `Net-1.0`, or a file's stem, is imported."""
    return file_name.replace(".", _DOT)


def file_name(module: str) -> str:
    """The folder's name or the file's stem for the last part of a module's name."""
    return module.rpartition(".")[2].replace(_DOT, ".")


def dotted_spec(name: str, folders: Iterable[str | Path]) -> ModuleSpec | None:
    """As Python would find it, if its last part stands for a name with a dot. A bare folder's spec has no loader."""
    if "." not in (stem := file_name(name)):
        return None
    for folder in map(Path, folders):
        for file in (folder / stem / "__init__.py", folder / f"{stem}.py"):
            if file.is_file():
                return spec_from_file_location(name, file)
        if (folder / stem).is_dir():
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [str(folder / stem)]
            return spec
    return None


def version_file(name: str, folders: Iterable[str]) -> Path | None:
    """Where the version lies for a module that `setup.py` would have written, as BasicSR's does. It may not exist."""
    if file_name(name) not in _WRITTEN_BY_SETUP:
        return None
    tops = (Path(folder).parent for folder in folders)
    return next((top / "VERSION" for top in tops if (top / "setup.py").is_file()), None)


class Version(Loader):
    def __init__(self, file: Path) -> None:
        self.file = file

    def exec_module(self, module: ModuleType) -> None:
        version = self.file.read_text("utf-8").strip() if self.file.is_file() else "0"
        numbers = tuple(int(part) if part.isdigit() else part for part in version.split("."))
        vars(module).update(__version__=version, version=version, version_info=numbers, __gitsha__="unknown")
