"""Finding methods: built in, installed through an entry point, by import string, or in a file, or in memory."""

from collections.abc import Sequence
from importlib.metadata import entry_points
from inspect import signature
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeGuard

from methods.facts import Method
from methods.provenance import watching
from methods.provenance.files import import_file
from methods.provenance.in_memory import is_in_memory
from methods.provenance.layout import layout_of
from methods.provenance.repositories import Repository
from methods.provenance.scripts import as_its_own_script, give_arguments
from methods.remedies import place_of, remedy_for
from zoomkit.errors import UserError, unknown

BUILT_IN = {
    "bicubic": "methods.bicubic.facts:Bicubic",
    "zic": "methods.zic.facts:Zic",
    "lapsrn": "methods.lapsrn.facts:LapSrn",
    "edsr": "methods.edsr.facts:Edsr",
    "rcan": "methods.rcan.facts:Rcan",
    "esrgan": "methods.esrgan.facts:Esrgan",
    "vdsr": "methods.vdsr.facts:Vdsr",
    "imdn": "methods.imdn.facts:Imdn",
    "rlfn": "methods.rlfn.facts:Rlfn",
    "span": "methods.span.facts:Span",
    "smfanet": "methods.smfanet.facts:SmfaNet",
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
    "module": "methods.module.facts:Module",
    "basicsr": "methods.basicsr.facts:BasicSr",
}
_RETIRED = "methods.retired.facts:"  # These keep the names of the methods that took their place.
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
        raise _not_imported(f"method '{reference}'", error) from error
    if not _is_method(found):
        raise UserError(f"'{reference}' is not a Method with `facts`: see docs/your-method.md.")
    if BUILT_IN.get(found.facts.name, target) != target and not target.startswith(_RETIRED):
        raise UserError(f"'{reference}' calls itself {found.facts.name}, like a built-in method: rename it.")
    return found


def find_class(reference: str, in_repository: bool = False, argv: Sequence[str] | None = None) -> type:
    """Any class or function of the user's, as `module:Class` or `file.py:Class`. `argv` is its command line."""
    if argv is not None:
        give_arguments(repository_of(reference, in_repository), argv)
    try:
        return _from_file(reference, in_repository) if is_file(reference) else _by_import_string(reference)
    except UserError:
        raise
    except Exception as error:  # It is the user's own code.
        raise _not_imported(f"'{reference}'", error) from error


def repository_of(reference: str, is_network: bool = True) -> Repository:
    return layout_of(_file_and_name(reference)[0], is_network).repository if is_file(reference) else Repository()


def _not_imported(subject: str, error: Exception) -> UserError:
    return UserError(
        f"{subject} cannot be imported ({error!r}{place_of(error)}). {remedy_for(error) or 'Install or correct it.'}"
    )


def default_arguments(reference: str, offered: dict[str, Any]) -> dict[str, str]:
    """Returns the `repr` of each argument that a network gets unasked: one of those `offered`, or else its default."""
    parameters = signature(find_class(reference, in_repository=True)).parameters
    unasked = {name: offered.get(name, parameter.default) for name, parameter in parameters.items()}
    return {name: repr(_with_lists(value)) for name, value in unasked.items()}


def _with_lists(value: Any) -> Any:
    """YAML and JSON can write a tuple only as a list."""
    return [_with_lists(item) for item in value] if isinstance(value, list | tuple) else value


def _import(target: str) -> object:
    if target in BUILT_IN.values() or target.startswith(_RETIRED):
        return resolve_name(target)
    if is_file(target):
        return _from_file(target, is_method=True)
    watching.plug_ins.add(target.partition(":")[0].partition(".")[0])
    return _by_import_string(target)


def _by_import_string(reference: str) -> Any:
    with as_its_own_script(Repository()):
        return resolve_name(reference)


def _is_method(value: object) -> TypeGuard[type[Method]]:
    return isinstance(value, type) and issubclass(value, Method) and hasattr(value, "facts")


def _from_file(reference: str, in_repository: bool = False, is_method: bool = False) -> type[Method]:
    file, name = _file_and_name(reference)
    module = import_file(file, in_repository, needs_own_name=is_method)
    if name:
        return attrgetter(name)(module)
    own = [value for value in vars(module).values() if _is_method(value) and value.__module__ == module.__name__]
    if len(own) != 1:
        raise UserError(f"{file} defines {len(own)} methods: name one, as in {file.name}:Class.")
    return own[0]


def _file_and_name(reference: str) -> tuple[Path, str]:
    file, _, name = (reference, "", "") if reference.endswith(".py") else reference.rpartition(":")
    return Path(file).resolve(), name
