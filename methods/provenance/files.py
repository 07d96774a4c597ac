"""Importing a user's file by its path, with the modules that it imports from around it."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from methods.provenance import code, loading
from methods.provenance.places import is_ours
from methods.provenance.syntax import outline
from zoomkit.errors import UserError

_MARKS_OF_A_REPOSITORY = (".git", "pyproject.toml", "setup.py", "requirements.txt")
_MOST_LEVELS = 4


def import_file(path: Path, in_repository: bool = False) -> ModuleType:
    """Under a name that holds no folder, since that name goes into keys."""
    name = "zoombench_user_" + "".join(c if c.isalnum() else "_" for c in path.stem)
    if name in sys.modules and sys.modules[name].__file__ == str(path):
        return sys.modules[name]
    if in_repository:
        folders = open_repository(path)
        if (top := _package_root(path)) != path.parent:
            module = import_module(".".join(path.with_suffix("").relative_to(top).parts))
            if module.__file__ != str(path):
                raise UserError(f"{path} and {module.__file__} have one name as modules: rename a folder.")
            _refuse_shadowed_imports(path, folders)
            return module
    else:
        loading.add_to_path(path.parent)
    if name in sys.modules:
        raise UserError(f"{path} and {sys.modules[name].__file__} have one name: rename one.")
    _refuse_shadowed_imports(path, folders if in_repository else [path.parent])
    spec = spec_from_file_location(name, path, loader=loading.Loader(name, str(path)))
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def open_repository(path: Path) -> list[Path]:
    """Lets a network's file import what it could if Python were started in its repository. Returns those folders."""
    if not path.is_file():
        raise UserError(f"{path} does not exist: correct the path.")
    wanted = {each.module.partition(".")[0] for each in outline(loading.text_of(path)).imports if not each.level}
    folders = [path.parent, _package_root(path)]
    for folder in path.parents[:_MOST_LEVELS]:
        # A folder of that name may hold only data, as `datasets` often does.
        if any((folder / f"{name}.py").is_file() or any((folder / name).glob("*.py")) for name in wanted):
            folders.append(folder)
        if any((folder / mark).exists() for mark in _MARKS_OF_A_REPOSITORY):
            break
    folders = list(dict.fromkeys(folders))
    for folder in reversed(folders):
        # They go first, since a repository's own `basicsr` is meant and not the installed one.
        loading.add_to_path(folder, first=True)
    return folders


def _package_root(path: Path) -> Path:
    """The folder from which a file with relative imports must be imported. For any other, its own."""
    levels = max((each.level for each in outline(loading.text_of(path)).imports), default=0)
    root = path.parents[levels]
    while levels and (root / "__init__.py").is_file():
        root = root.parent
    return root


def _refuse_shadowed_imports(path: Path, own_folders: list[Path]) -> None:
    """Python knows one module by each name, so another folder's `arch.py` could pass for the one beside this file."""
    searched = {Path(entry).resolve() for entry in sys.path} - set(own_folders)
    for file in code.reach(code.Roots((), frozenset(), path.parent, frozenset()), also=[path]).files:
        if is_ours(file) or any(file.parent == folder for folder in own_folders):
            continue
        for top in (each for each in (file, *file.parents[:_MOST_LEVELS]) if each.parent in searched):
            if beside := next((folder / top.name for folder in own_folders if (folder / top.name).exists()), None):
                raise UserError(f"{path.name} would import {top} in place of {beside}: rename one.")
