"""Importing a user's file by its path, with the modules that it imports from around it."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from itertools import count
from pathlib import Path
from types import ModuleType

from methods.provenance import loading, repositories
from methods.provenance.layout import layout_of
from methods.provenance.places import USERS_PREFIX
from methods.provenance.scripts import as_its_own_script
from zoomkit.errors import UserError


def import_file(path: Path, is_network: bool = False, needs_own_name: bool = False) -> ModuleType:
    """Runs the file only if nobody has, and then under a name that holds no folder.

    A method's file `needs_own_name`, since that name goes into keys.
    """
    layout = layout_of(path, is_network)
    if known := loading.module_from(path):
        return known
    with as_its_own_script(layout.repository):
        if not layout.module:
            return _run_alone(path, _free_name(path, needs_own_name))
        module = import_module(layout.module)
    if not loading.is_from(module, path):
        raise UserError(f"{path} and {module.__file__} have one name as modules: rename a folder.")
    return module


def _free_name(path: Path, needs_own_name: bool) -> str:
    name = USERS_PREFIX + "".join(c if c.isalnum() else "_" for c in path.stem)
    if name not in sys.modules:
        return name
    if needs_own_name:
        raise UserError(f"{path} and {sys.modules[name].__file__} have one name: rename one.")
    return next(numbered for number in count(2) if (numbered := f"{name}_{number}") not in sys.modules)


def _run_alone(path: Path, name: str) -> ModuleType:
    spec = spec_from_file_location(name, path, loader=loading.Loader(name, str(path)))
    assert spec is not None and spec.loader is not None
    module = module_from_spec(spec)
    repositories.register(name, module)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        for known in [known for known, loaded in sys.modules.items() if loaded is module]:
            del sys.modules[known]
        raise
    return module
