"""Finding methods: built in, installed through an entry point, by import string, or in a file."""

import sys
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType

from methods.facts import Method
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


def method_names() -> dict[str, str]:
    """Each with its import string. Nothing is imported."""
    installed = {point.name: point.value for point in entry_points(group="zoombench.methods")}
    return BUILT_IN | {name: value for name, value in installed.items() if name not in BUILT_IN}


def is_file(reference: str) -> bool:
    return reference.endswith(".py") or ".py:" in reference


def find_method(reference: str) -> type[Method]:
    """By name, or as `module:Class`, `file.py` or `file.py:Class`."""
    target = BUILT_IN.get(reference.lower(), reference)
    if ":" not in target and not is_file(target):
        if target not in (names := method_names()):
            raise UserError(unknown("method", reference, names))
        target = names[target]
    try:
        found = _from_file(target) if is_file(target) else resolve_name(target)
    except UserError:
        raise
    except Exception as error:  # the user's own code
        raise UserError(f"method '{reference}' cannot be imported ({error!r}): install or correct it.") from error
    if not _is_method(found):
        raise UserError(f"'{reference}' is not a Method with `facts`: see docs/your-method.md.")
    if BUILT_IN.get(found.facts.name, target) != target:
        raise UserError(f"'{reference}' calls itself {found.facts.name}, like a built-in method: rename it.")
    return found


def _is_method(value: object) -> bool:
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
    spec = spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = module_from_spec(spec)
    sys.path.append(str(path.parent))  # for its own imports
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
