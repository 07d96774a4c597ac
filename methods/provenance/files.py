"""Importing a user's file by its path, with the modules that it imports from around it."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from methods.provenance import code, loading
from methods.provenance.places import files_of, is_ours, real_path
from methods.provenance.syntax import outline
from zoomkit.errors import UserError

USERS_PREFIX = "zoombench_user_"
_MARKS_OF_A_REPOSITORY = (".git", "pyproject.toml", "setup.py", "requirements.txt")
_MOST_LEVELS = 4


def import_file(path: Path, in_repository: bool = False) -> ModuleType:
    """Runs the file only if nobody has, and then under a name that holds no folder, since that name goes into keys."""
    name = USERS_PREFIX + "".join(c if c.isalnum() else "_" for c in path.stem)
    folders, top = (open_repository(path), _package_root(path)) if in_repository else ([path.parent], path.parent)
    loading.add_to_path(path.parent)
    for known in (loading.preloaded.get(path), sys.modules.get(name), sys.modules.get(path.stem)):
        if known and _is_from(known, path):
            return known
    if top != path.parent:
        module = import_module(".".join(path.with_suffix("").relative_to(top).parts))
        if not _is_from(module, path):
            raise UserError(f"{path} and {module.__file__} have one name as modules: rename a folder.")
        _refuse_shadowed_imports(path, folders)
        return module
    if name in sys.modules:
        raise UserError(f"{path} and {sys.modules[name].__file__} have one name: rename one.")
    _refuse_shadowed_imports(path, folders)
    # Another file that imports this one by its own name must get the same module.
    names = [name, path.stem] if path.stem.isidentifier() and files_of(path.stem) == [path] else [name]
    spec = spec_from_file_location(name, path, loader=loading.Loader(name, str(path)))
    assert spec is not None and spec.loader is not None
    module = module_from_spec(spec)
    for known_as in names:
        loading.register(known_as, module)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        for known_as in names:
            del sys.modules[known_as]
        raise
    return module


def _is_from(module: ModuleType, path: Path) -> bool:
    file = getattr(module, "__file__", None)
    return isinstance(file, str) and real_path(file) == path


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
