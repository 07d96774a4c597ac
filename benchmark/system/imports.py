"""Importing Lightning and spandrel without the seconds that their own imports waste.

Lightning wants two classes of torchmetrics, whose `__init__.py` brings in all its metrics, torchvision and most of
SciPy, and it imports torch's compiler only to recognise compiled modules and to exempt its logging.
spandrel wants a few functions of torchvision. Each is given just what it needs.
Those packages' `__init__.py` run when any other code imports them.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec, module_from_spec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from methods.provenance.places import is_installed, real_path


@dataclass(frozen=True)
class _Need:
    package: str
    submodules: tuple[str, ...] = ()  # These are imported first.
    names: dict[str, Callable[[], Any]] = field(default_factory=dict)  # What is taken from the package itself.


class _AsksTheCompiler(type):
    def __instancecheck__(cls, instance: object) -> bool:
        """Nothing has been compiled until the compiler is imported."""
        compiler = sys.modules.get("torch._dynamo.eval_frame")
        return compiler is not None and isinstance(instance, compiler.OptimizedModule)


class _OptimizedModule(metaclass=_AsksTheCompiler):
    """It stands for torch's class of that name in `isinstance`, which is all that Lightning does with it."""


def _disable_compiler(function: Callable[..., Any], recursive: bool = True, **details: object) -> Callable[..., Any]:
    """torch has this form of the decorator for its own use. It imports the compiler when the function is called."""
    return resolve_name("torch._compile:_disable_dynamo")(function, recursive)


_OF_THE_COMPILER: dict[str, Callable[[], Any]] = {
    "OptimizedModule": lambda: _OptimizedModule,
    "disable": lambda: _disable_compiler,
}
_OF_TORCHMETRICS: dict[str, Callable[[], Any]] = {
    "__version__": lambda: resolve_name("torchmetrics.__about__:__version__"),
    "_logger": lambda: logging.getLogger("torchmetrics"),
    "Metric": lambda: resolve_name("torchmetrics.metric:Metric"),
    "MetricCollection": lambda: resolve_name("torchmetrics.collections:MetricCollection"),
}
_NEEDS = {
    "lightning": (
        _Need("torch._dynamo", names=_OF_THE_COMPILER),
        _Need("torchmetrics", ("utilities",), _OF_TORCHMETRICS),
    ),
    "spandrel": (_Need("torchvision", ("transforms",)),),
}
_unfinished: dict[str, ModuleType] = {}  # The packages whose `__init__.py` has yet to run.


def import_sparingly() -> None:
    """It lasts for the rest of the process, in which the packages may yet be imported whole."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _NEEDS and name not in _unfinished:
            return None
        if (spec := _usual_spec(name, path)) and _is_library(spec):
            spec.loader = _Loader(name, str(spec.origin))
        return spec


def _usual_spec(name: str, path: Any) -> ModuleSpec | None:
    """What the other finders make of it, since a user's repository may have its own package of this name."""
    others = (finder for finder in sys.meta_path if finder is not _Finder and hasattr(finder, "find_spec"))
    return next(filter(None, (finder.find_spec(name, path) for finder in others)), None)


def _is_library(spec: ModuleSpec) -> bool:
    return type(spec.loader) is SourceFileLoader and is_installed(real_path(str(spec.origin)))


class _Loader(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        """An unfinished package goes on in the module that already holds its submodules."""
        if module := _unfinished.pop(spec.name, None):
            del module.__getattr__
        return module

    def exec_module(self, module: ModuleType) -> None:
        with ExitStack() as stack:
            for need in _NEEDS.get(module.__name__, ()):
                stack.enter_context(_only(need))
            super().exec_module(module)


@contextmanager
def _only(need: _Need) -> Iterator[None]:
    """In the block the package counts as imported, though its `__init__.py` has not run."""
    name = need.package
    spec = None if name in sys.modules or name in _unfinished else find_spec(name)
    if spec is None or not _is_library(spec):
        yield
        return
    sys.modules[name] = _unfinished[name] = package = module_from_spec(spec)
    vars(package)["__getattr__"] = partial(_attribute, need)
    try:
        for submodule in need.submodules:
            import_module(f"{name}.{submodule}")
        yield
    finally:
        if name in _unfinished:
            del sys.modules[name]


def _attribute(need: _Need, name: str) -> Any:
    """Anything unforeseen, as another version may ask for, makes the package finish its import."""
    if name in need.names:
        return need.names[name]()
    if name.startswith("__"):  # Tools that look through every module ask for such names.
        raise AttributeError(name)
    sys.modules.pop(need.package, None)
    return getattr(import_module(need.package), name)
