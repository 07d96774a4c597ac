"""The digest of a class that has no module of its own, as in a notebook, from its live code and what that refers to."""

import dis
import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from methods.facts import Method
from methods.provenance.places import files_of
from methods.provenance.syntax import digest
from zoomkit.settings import Settings


def is_in_memory(value: type | FunctionType) -> bool:
    """A script counts too: it also holds the call that runs the experiment, which is no part of the method."""
    module = value.__module__ or ""
    if module == "__main__" or "<locals>" in value.__qualname__:
        return True
    return module.partition(".")[0] not in sys.stdlib_module_names and not files_of(module)


@dataclass
class LiveCode:
    digests: dict[str, str] = field(default_factory=dict)  # By class.
    modules: set[str] = field(default_factory=set)  # Those that the classes refer to.
    words: set[str] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)  # Their strings, which may name environment variables.
    _open: list[Any] = field(default_factory=list)

    def add(self, value: type | FunctionType) -> None:
        """One that has a file only adds its module and name, from which its text is then followed."""
        description = self._describe(value)
        if is_in_memory(value):
            self.digests[f"class {value.__name__}"] = digest(description)

    def add_patch(self, name: str, function: FunctionType) -> None:
        self.digests[f"the patch of {name}"] = digest(self._function(function))

    def _describe(self, value: Any) -> Any:
        if value is None or isinstance(value, bool | int | float | complex | str | bytes | PurePath):
            return repr(value)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return value.__name__
        if isinstance(value, BuiltinFunctionType):
            return value.__qualname__
        if isinstance(value, type | FunctionType) and not is_in_memory(value):
            self.modules.add(value.__module__)
            self.words.add(value.__name__)
            return f"{value.__module__}:{value.__qualname__}"
        if any(value is each for each in self._open):
            return f"again {getattr(value, '__qualname__', '')}"
        self._open.append(value)
        try:
            return self._contents(value)
        finally:
            self._open.pop()

    def _contents(self, value: Any) -> Any:
        if isinstance(value, type):
            return [value.__name__, self._describe(value.__bases__), self._describe(_members_of(value))]
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, CodeType):
            self.texts.update(constant for constant in value.co_consts if isinstance(constant, str))
            steps = (step for step in dis.get_instructions(value) if step.opname not in ("NOP", "EXTENDED_ARG"))
            arguments = value.co_varnames[: value.co_argcount + value.co_kwonlyargcount]
            return [arguments, *((step.opname, self._describe(step.argval)) for step in steps)]
        if type(value) is dict:
            return [(self._describe(key), self._describe(item)) for key, item in value.items()]
        if type(value) in (list, tuple):
            return [self._describe(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(digest(self._describe(item)) for item in value)
        return self._object(value)

    def _function(self, function: FunctionType) -> Any:
        names = sorted(_names(function.__code__))
        self.words.update(names)
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        # Plain values are entered by name, so that `run` can say which of them changed.
        for name in [name for name, value in used.items() if not callable(value) and not isinstance(value, ModuleType)]:
            if function.__globals__.get("__name__") == "__main__":
                self.digests[f"the variable {name}"] = digest(self._describe(used.pop(name)))
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        return self._describe([function.__code__, function.__defaults__, function.__kwdefaults__, enclosed, used])

    def _object(self, value: Any) -> Any:
        if isinstance(value, property | cached_property):
            return self._describe(value.fget if isinstance(value, property) else value.func)
        if hasattr(value, "__wrapped__"):
            return self._describe(value.__wrapped__)
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            return [str(value.dtype), self._describe(value.detach().cpu().double().numpy())]
        if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.ndarray) and value.dtype != object:
            return [value.shape, str(value.dtype), digest(value.tobytes())]
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:  # What cannot be pickled, such as an open file, has no content to compare.
            return repr(value)
        if isinstance(reduced, str):
            return reduced
        return self._describe([list(each) if hasattr(each, "__next__") else each for each in reduced])


def _members_of(kind: type) -> dict[str, Any]:
    """Without docstrings, a method's facts, and what Python and pydantic keep there."""
    members = {
        name: member
        for name, member in vars(kind).items()
        if isinstance(member, FunctionType) or not (name.startswith("__") or name in ("facts", "_abc_impl"))
    }
    if issubclass(kind, Settings) and not issubclass(kind, Method):
        members |= {name: each.default for name, each in kind.model_fields.items()}
    return members


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)
