"""Whose code a module is, and where its file lies. Nothing is imported to find that out."""

import os
import sys
import sysconfig
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
OUR_PACKAGES = ("benchmark", "zoombench", "methods", "zic", "baselines", "zoomkit")
_OUR_FOLDERS = tuple(f"{PROJECT / package}{os.sep}" for package in OUR_PACKAGES)
# The harness is keyed by version numbers and not by its code, so that an upgrade retrains nothing.
_HARNESS = (
    *("benchmark", "zoombench", "zoomkit.errors", "zoomkit.settings", "zoomkit.tiling"),
    "zoomkit.seeds",
    "zoomkit.paths",
    *(f"zoomkit.imaging.{name}" for name in ("decoding", "files", "images", "packed", "raw")),
    *(f"methods.{name}" for name in ("catalogue", "facts", "inference", "interface", "modules", "network")),
    *("methods.calling", "methods.probing", "methods.remedies"),
    *("methods.schedules", "methods.losses.facts"),
    *("methods.degrading", "methods.raw_geometry", "zoomkit.degradations"),
    "methods.provenance",
)
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
USERS_PREFIX = "zoombench_user_"  # It starts the module name of a file that is imported by its path.
users_names: set[str] = set()  # Of the user's modules in this command, also those that another repository hides.


def is_harness(module: str) -> bool:
    return any(module == name or module.startswith(f"{name}.") for name in _HARNESS)


def is_ours(path: Path) -> bool:
    return f"{path}{os.sep}".startswith(_OUR_FOLDERS)


@cache
def is_installed(path: Path) -> bool:
    """Whether the file came with Python or with a library, as opposed to being one that the user edits."""
    if path.is_relative_to(_STANDARD_LIBRARY) or not {"site-packages", "dist-packages"}.isdisjoint(path.parts):
        return True
    folders = (folder for entry in sys.path if path.is_relative_to(folder := _real(entry or ".", Path.cwd())))
    return any(path.relative_to(folder).parts[0] in _installed_in(folder) for folder in folders if folder != path)


def is_users_module(name: str | None) -> bool:
    """Whether the loaded module of this name is a script or one of the user's own files."""
    file = getattr(sys.modules.get(name or ""), "__file__", None)
    if name == "__main__" or not isinstance(file, str):
        return name == "__main__" or name in users_names
    return not is_ours(real_path(file)) and not is_installed(real_path(file))


@cache
def _real(entry: str, working_folder: Path) -> Path:
    return (working_folder / entry).resolve()


@cache
def _installed_in(folder: Path) -> frozenset[str]:
    """The top-level names that `pip install --target` put there."""
    records = (path.read_text("utf-8") for path in folder.glob("*.dist-info/RECORD"))
    return frozenset(line.partition(",")[0].partition("/")[0] for text in records for line in text.splitlines())


@cache
def real_path(file: str) -> Path:
    return Path(file).resolve()


def folder_found_in(module: str, path: Path) -> Path:
    """The folder from which the module's dotted name leads to its file."""
    levels = module.count(".") + (path.name == "__init__.py")
    return path.parents[min(levels, len(path.parents) - 1)]


def files_of(module: str) -> list[Path]:
    """The files that importing it runs: its packages' and its own. A name that cannot be found ends the list."""
    top, *inner = module.split(".")
    if (loaded := sys.modules.get(top)) is not None:
        origin, folders = getattr(loaded, "__file__", None), getattr(loaded, "__path__", ())
    elif top and (spec := find_spec(top)):
        origin, folders = spec.origin if spec.has_location else None, spec.submodule_search_locations or ()
    else:
        return []
    return ([real_path(origin)] if origin else []) + files_below([Path(folder) for folder in folders], inner)


def files_below(folders: list[Path], names: list[str]) -> list[Path]:
    """As `files_of`, for a dotted name that starts inside these folders."""
    found = []
    for name in names:
        candidates = (path for folder in folders for path in (folder / name / "__init__.py", folder / f"{name}.py"))
        if file := next((path for path in candidates if path.is_file()), None):
            found.append(file.resolve())
        folders = [folder / name for folder in folders if (folder / name).is_dir()]
    return found
