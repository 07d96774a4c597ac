"""Where a user's file lies in its repository, and so from which folders it imports. Nothing is run to find that out."""

import stat
import sys
from dataclasses import dataclass, field
from pathlib import Path

from methods.provenance.loading import once_a_command, text_of
from methods.provenance.places import PROJECT, files_below, is_installed, is_ours
from methods.provenance.repositories import Repository
from methods.provenance.syntax import Import, outline
from methods.provenance.unimportable import module_name
from zoomkit.errors import UserError

_MARKS_OF_A_REPOSITORY = (".git", "pyproject.toml", "setup.py", "requirements.txt")
_MOST_LEVELS = 4  # How far above its package a file is looked for, where nothing marks the repository.
_NEVER_REPLACED = {*sys.stdlib_module_names, "torch", "torchvision", "numpy", "lightning", "zoombench", "zoomkit"}


@dataclass(frozen=True)
class Layout:
    repository: Repository
    module: str  # The file's dotted name, if it must be imported as a part of its package.


def layout_of(path: Path, is_network: bool = True) -> Layout:
    """A network's repository may have its own copy of a library, such as `basicsr`, and then that copy is meant."""
    if not path.is_file():
        raise UserError(f"{path} does not exist: correct the path.")
    return once_a_command((layout_of, path, is_network), lambda: _layout_of(path, is_network))


def _layout_of(path: Path, is_network: bool) -> Layout:
    top = _above_packages(path.parent)
    if is_ours(path) or (is_installed(path) and top in (Path(entry).resolve() for entry in sys.path)):
        return Layout(Repository(), _dotted(path, PROJECT if is_ours(path) else top))
    survey = _Survey(path, _folders_around(path))
    survey.follow(path)
    root = survey.package_root(is_network)
    homes = survey.homes | ({module_name(path.relative_to(root).parts[0]): root} if root else {})
    marked = [folder for folder in survey.around if _is_marked(folder)]
    used = {path.parent, *homes.values(), *marked}
    folders = dict.fromkeys([*(folder for folder in survey.around if folder in used), *homes.values()])
    # Python is never started inside a package, so a file there does not take the place of a library.
    preferred = {name for name, folder in homes.items() if is_network and not _is_package(folder)} - _NEVER_REPLACED
    repository = Repository(tuple(folders), tuple(sorted(homes.items())), frozenset(preferred))
    return Layout(repository, _dotted(path, root) if root else "")


@dataclass
class _Survey:
    """It follows a file's imports through the folders around it."""

    path: Path
    around: list[Path]
    homes: dict[str, Path] = field(default_factory=dict)  # The folder that holds each top-level name.
    _packages: set[Path] = field(default_factory=set)  # Those around the file that relative imports start from.
    _seen: set[Path] = field(default_factory=set)

    def follow(self, start: Path) -> None:
        waiting = [start]
        while waiting:
            if (file := waiting.pop()) not in self._seen and not is_ours(file):
                self._seen.add(file)
                waiting += (found for each in outline(text_of(file)).imports for found in self._files(file, each))

    def _files(self, importer: Path, imported: Import) -> list[Path]:
        names = imported.module.split(".")
        if imported.level:
            package = importer.parents[min(imported.level, len(importer.parents)) - 1]
            if self.path.is_relative_to(package):
                self._packages.add(package)
            return files_below([package], names)
        if names[0] in sys.stdlib_module_names:
            return []
        if names[0] not in self.homes:
            # A folder of that name may hold only data, and a file called `timm.py` does not mean itself.
            holding = [folder for folder in self.around if files_below([folder], names)[:1] not in ([], [importer])]
            holding = [folder for folder in holding if not is_ours(folder / names[0])]
            if not holding:
                return []
            self.homes[names[0]] = max(holding, key=lambda folder: _names_found(folder, names))
        return files_below([self.homes[names[0]]], names)

    def package_root(self, is_network: bool) -> Path | None:
        """The folder from which the file must be imported by its dotted name. None if it can be run by itself."""
        named = [folder for name, folder in self.homes.items() if self.path.is_relative_to(folder / name)]
        if not any(each.level for each in outline(text_of(self.path)).imports):
            # Its package may import it in turn, as BasicSR's does, and it must not run twice.
            packages = (folder for folder in named if _is_package(folder / self.path.relative_to(folder).parts[0]))
            return next(packages, None) if is_network else None
        widest = min(self._packages, key=lambda package: len(package.parts))
        return next((folder for folder in named if folder in widest.parents), _above_packages(widest.parent))


def _folders_around(path: Path) -> list[Path]:
    """Those in which its imports are looked for. The nearest is first, but a package's own folders come last."""
    named = {each.module.partition(".")[0] for each in outline(text_of(path)).imports if not each.level}
    folders: list[Path] = []
    for folder in path.parents:
        # In a folder that everyone shares, such as /tmp, a file may be anyone's.
        if folders and folder.stat().st_mode & stat.S_ISVTX:
            break
        folders.append(folder)
        if _is_marked(folder):
            return sorted(folders, key=_is_package)
    in_packages = (level for level, folder in enumerate(folders, 1) if _is_package(folder) or folder.name in named)
    return sorted(folders[: max(in_packages, default=0) + _MOST_LEVELS], key=_is_package)


def _names_found(folder: Path, names: list[str]) -> int:
    """How far a dotted name leads. `models.blocks` means the folder `models`, even beside a file `models.py`."""
    places = (folder.joinpath(*names[:count]) for count in range(1, len(names) + 1))
    return sum(place.is_dir() or place.with_name(f"{place.name}.py").is_file() for place in places)


def _is_marked(folder: Path) -> bool:
    """A package may have a `setup.py` or a list of requirements of its own."""
    marks = (".git",) if (folder / "__init__.py").is_file() else _MARKS_OF_A_REPOSITORY
    return any((folder / mark).exists() for mark in marks)


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file() and not _is_marked(folder)


def _above_packages(folder: Path) -> Path:
    while _is_package(folder) and folder.name.isidentifier():
        folder = folder.parent
    return folder


def _dotted(path: Path, root: Path) -> str:
    return ".".join(map(module_name, path.with_suffix("").relative_to(root).parts)).removesuffix(".__init__")
