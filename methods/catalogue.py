"""Finding methods: built in, installed through an entry point, by import string, or in a file, or in memory."""

import sys
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import TypeGuard

from methods.facts import Method
from methods.provenance import code, loading, watching
from methods.provenance.in_memory import is_in_memory
from methods.provenance.places import is_ours
from zoomkit.errors import UserError, unknown

BUILT_IN = {
    "bicubic": "methods.bicubic.facts:Bicubic",
    "zic": "methods.zic.facts:Zic",
    "lapsrn": "methods.lapsrn.facts:LapSrn",
    "edsr": "methods.edsr.facts:Edsr",
    "rcan": "methods.rcan.facts:Rcan",
    "esrgan": "methods.esrgan.facts:Esrgan",
    "vdsr": "methods.vdsr.facts:Vdsr",
    "ikc": "methods.ikc.facts:Ikc",
    "srmd": "methods.srmd.facts:Srmd",
    "zssr": "methods.zssr.facts:Zssr",
    "kernelgan": "methods.zssr.facts:KernelGan",
    "lp-kpn": "methods.lp_kpn.facts:LpKpn",
    "mirnet": "methods.mirnet.facts:MirNet",
    "zoom-learn-zoom": "methods.zoom_learn_zoom.facts:ZoomLearnZoom",
    "raw-to-srgb": "methods.raw_to_srgb.facts:RawToSrgb",
    "zedusr": "methods.zedusr.facts:ZeDuSr",
    "dcsr": "methods.dcsr.facts:Dcsr",
    "selfdzsr": "methods.selfdzsr.facts:SelfDzsr",
    "zic+": "methods.zic_plus.facts:ZicPlus",
    "spandrel": "methods.checkpoint.facts:Spandrel",
    "basicsr": "methods.basicsr.facts:BasicSr",
    "external": "methods.external.facts:External",
}
_given_as_classes: dict[str, type[Method]] = {}


def method_names() -> dict[str, str]:
    """Each with its import string. Nothing is imported."""
    installed = {point.name: point.value for point in entry_points(group="zoombench.methods")}
    return BUILT_IN | {name: value for name, value in installed.items() if name not in BUILT_IN}


def is_file(reference: str) -> bool:
    return reference.endswith(".py") or ".py:" in reference


def reference_to(kind: type) -> str:
    """The text by which `find_method` finds this very class, even one that was defined in a notebook or a function."""
    if not _is_method(kind):
        raise UserError(f"{kind.__name__} is not a Method with `facts`: see docs/your-method.md.")
    if kind.facts.name in BUILT_IN and find_method(kind.facts.name) is kind:
        return kind.facts.name
    reference = f"{kind.__module__}:{kind.__qualname__}"
    if is_in_memory(kind):  # Another class may have had the same name.
        reference += f"#{len(_given_as_classes)}"
        reference = next((known for known, given in _given_as_classes.items() if given is kind), reference)
        _given_as_classes[reference] = kind
    return reference


def find_method(reference: str) -> type[Method]:
    """By name, or as `module:Class`, `file.py` or `file.py:Class`."""
    target = BUILT_IN.get(reference.lower(), reference)
    if ":" not in target and not is_file(target):
        if target not in (names := method_names()):
            raise UserError(unknown("method", reference, names))
        target = names[target]
    try:
        found = _given_as_classes.get(target) or _import(target)
    except UserError:
        raise
    except Exception as error:  # the user's own code
        raise UserError(f"method '{reference}' cannot be imported ({error!r}): install or correct it.") from error
    if not _is_method(found):
        raise UserError(f"'{reference}' is not a Method with `facts`: see docs/your-method.md.")
    if BUILT_IN.get(found.facts.name, target) != target:
        raise UserError(f"'{reference}' calls itself {found.facts.name}, like a built-in method: rename it.")
    return found


def find_class(reference: str) -> type:
    """Any class of the user's, as `module:Class` or `file.py:Class`."""
    try:
        with watching.watch():
            return _from_file(reference) if is_file(reference) else resolve_name(reference)
    except UserError:
        raise
    except Exception as error:  # It is the user's own code.
        raise UserError(f"'{reference}' cannot be imported ({error!r}): install or correct it.") from error


def _import(target: str) -> object:
    if target in BUILT_IN.values():
        return resolve_name(target)
    with watching.watch():
        if is_file(target):
            return _from_file(target)
        watching.plug_ins.add(target.partition(":")[0].partition(".")[0])
        return resolve_name(target)


def _is_method(value: object) -> TypeGuard[type[Method]]:
    return isinstance(value, type) and issubclass(value, Method) and hasattr(value, "facts")


def _from_file(reference: str) -> type[Method]:
    file, _, name = (reference, "", "") if reference.endswith(".py") else reference.rpartition(":")
    module = _import_file(Path(file).resolve())
    if name:
        return getattr(module, name)
    own = [value for value in vars(module).values() if _is_method(value) and value.__module__ == module.__name__]
    if len(own) != 1:
        raise UserError(f"{file} defines {len(own)} methods: name one, as in {Path(file).name}:Class.")
    return own[0]


def _import_file(path: Path) -> ModuleType:
    """Under a name that holds no folder, since that name goes into keys."""
    name = "zoombench_user_" + "".join(c if c.isalnum() else "_" for c in path.stem)
    if name in sys.modules:
        if sys.modules[name].__file__ != str(path):
            raise UserError(f"{path} and {sys.modules[name].__file__} have one name: rename one.")
        return sys.modules[name]
    spec = spec_from_file_location(name, path, loader=loading.Loader(name, str(path)))
    assert spec is not None and spec.loader is not None
    loading.add_to_path(path.parent)
    _refuse_shadowed_imports(path)
    sys.modules[name] = module = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _refuse_shadowed_imports(path: Path) -> None:
    """Python knows one module by each name, so another folder's `arch.py` could pass for the one beside this file."""
    searched = {Path(entry).resolve() for entry in sys.path} - {path.parent}
    for file in code.reach(code.Roots((), frozenset(), path.parent, frozenset()), also=[path]).files:
        top = file.parent if file.name == "__init__.py" else file
        if top.parent in searched and not is_ours(file) and (beside := path.with_name(top.name)).exists():
            raise UserError(f"{path.name} would import {top} in place of {beside}: rename one.")
