"""A user's metric: one plain function, whose signature says all that there is to know of it.

It needs no decorator, since a decorated function counts as code of any method that shares its file.
"""

import inspect
import math
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import cache
from importlib.metadata import Distribution
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, StrictBool, StringConstraints

from benchmark.scoring.catalogue import Metric
from benchmark.scoring.undefined import Undefined
from benchmark.store import key_of
from benchmark.terminal import say
from benchmark.yaml_files import validate
from methods.catalogue import find_class, is_file
from methods.provenance import watching
from methods.provenance.code import Reach, Roots, reach
from methods.provenance.in_memory import LiveCode
from methods.provenance.places import files_of, is_installed, is_ours
from methods.provenance.preloaded import add_changed_values
from zoomkit.errors import UserError
from zoomkit.settings import Listed, Settings

_IMAGES = ("prediction", "target", "mask")
_Line = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f]*$")]


class _Declared(Settings):
    """The defaults of the function's parameters of these names."""

    higher_is_better: StrictBool
    heading: _Line = ""
    unit: _Line = ""
    digits: Annotated[int, Field(ge=0, le=12)] = 4
    smallest_difference: NonNegativeFloat = 0  # Only its author knows its scale.
    reads: Listed[Path] | tuple[()] = ()


class _Function:
    def __init__(self, source: str) -> None:
        where, _, self.name = source.rpartition(":")
        self.title = f"{Path(where).name}:{self.name}"
        with redirect_stdout(sys.stderr):
            self.call: Callable[..., Any] = find_class(source)
        if not inspect.isfunction(inspect.unwrap(self.call)):
            raise UserError(f"the metric {self.title} is not a function: see docs/protocols.md.")
        self.parameters = inspect.signature(self.call).parameters
        self.declared = self._declared()
        self.module = None if is_file(source) else where
        self.file = files_of(where)[-1] if self.module else Path(where)
        self.reads = [(self.file.parent / path.expanduser()).resolve() for path in self.declared.reads]

    def _declared(self) -> _Declared:
        named = {
            name: each.default
            for name, each in self.parameters.items()
            if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        }
        defaults = {name: value for name, value in named.items() if value is not inspect.Parameter.empty}
        if "prediction" not in named or named.keys() - defaults.keys() - set(_IMAGES):
            raise UserError(
                f"the metric {self.title} must take `prediction`, and may take `target` and `mask`: "
                "name its parameters so, and give any other a default."
            )
        if "higher_is_better" not in defaults:
            raise UserError(
                f"the metric {self.title} does not say its direction: "
                "give it the parameter `higher_is_better=True` or `higher_is_better=False`."
            )
        return validate(_Declared, {k: v for k, v in defaults.items() if k in _Declared.model_fields}, self.title)

    def code(self) -> Reach:
        """The definitions that it can reach, in its file and in those that it imports."""
        modules = (self.module,) if self.module else ()
        packages = frozenset(module.partition(".")[0] for module in modules)
        return reach(Roots(modules, frozenset(self.name.split(".")), self.file.parent, packages), also=[self.file])

    def check_reads(self) -> None:
        """A file that is in no key could change and leave old scores standing."""
        code = self.code().files
        read = (path for module in code for path in (*watching.files_read_by(module), *watching.uses[module].modules))
        for path in sorted({path.resolve() for path in read if path.is_file()} - code):
            if is_ours(path) or is_installed(path) or path in self.reads:
                continue
            is_beside = path.is_relative_to(self.file.parent)
            if is_beside and not (name := path.relative_to(self.file.parent).as_posix()).startswith("."):
                raise UserError(
                    f"a module of the metric {self.title} reads {name}: "
                    f"list it in a parameter `reads=[{name!r}]`, so that a change to it scores again."
                )
            _say_once(f"{self.title} reads {path}. A change to it will not score again unless `reads` lists it.")


@cache
def _say_once(text: str) -> None:
    say(text)


def describe(name: str, source: str, installed: Distribution | None = None) -> Metric:
    """`source` is `/path/file.py:function` or `module:function`."""
    function = _Function(source)
    declared, code, live = function.declared, function.code(), LiveCode()
    if absent := [path for path in function.reads if not path.is_file()]:
        raise UserError(f"the metric {name} reads {absent[0]}, which is not a file: correct `reads`.")
    add_changed_values(live, code.files, code.words)
    files = [watching.digest_of(path) for path in function.reads]
    return Metric(
        name,
        declared.heading.strip() or (name if installed else function.name),
        (inspect.getdoc(function.call) or "your own function").splitlines()[0],
        digits=declared.digits,
        smallest_difference=declared.smallest_difference,
        higher_is_better=declared.higher_is_better,
        defined_under_mask="mask" in function.parameters,
        needs_target="target" in function.parameters,
        unit=declared.unit,
        version=key_of(function.name, code.digests, live.digests, files, installed and installed.version),
        implementation="benchmark.scoring.user_metrics:score",
        source=source,
        imports=tuple(sorted(code.libraries)),
        in_memory=tuple(live.digests),
    )


def score(
    source: str, target: np.ndarray, predictions: Sequence[np.ndarray], mask: np.ndarray | None, peak: float
) -> list[float]:
    """Each call gets its own arrays, so a function that changes them harms no other score."""
    function, values = _Function(source), []
    for prediction in predictions:
        images = {"prediction": _unit(prediction, peak)}
        if "target" in function.parameters:
            images["target"] = _unit(target, peak)
        if "mask" in function.parameters:
            images["mask"] = np.ones(target.shape[1:], bool) if mask is None else mask.copy()
        values.append(_value(function, images))
    function.check_reads()
    # An infinite value would take its image out of every column, as an exact prediction's PSNR does.
    if not all(map(math.isfinite, values)):
        raise Undefined(f"{function.title} gave no finite number", "correct it, or leave out the image.")
    return values


def _unit(rgb: np.ndarray, peak: float) -> np.ndarray:
    return np.divide(rgb.transpose(1, 2, 0), peak, dtype=np.float32, order="C")


def _value(function: _Function, images: dict[str, np.ndarray]) -> float:
    try:
        with watching.watch(), redirect_stdout(sys.stderr):
            value = function.call(**images)
    except Exception as error:  # It is the user's own code.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" in line {frame.lineno}" for frame in frames if Path(frame.filename).resolve() == function.file]
        raise UserError(f"the metric {function.title} raised {error!r}{''.join(lines[-1:])}: correct it.") from error
    if hasattr(value, "item") and math.prod(value.shape) == 1:
        value = value.item()
    if not isinstance(value, int | float):
        raise UserError(f"the metric {function.title} returned a {type(value).__name__}: return one number.")
    return float(value)
