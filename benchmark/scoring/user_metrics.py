"""A user's metric: one plain function, whose signature says all that there is to know of it.

It needs no decorator, since a decorated function counts as code of any method that shares its file.
"""

import inspect
import math
import traceback
from collections.abc import Callable, Sequence
from importlib.metadata import Distribution
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, StrictBool, StringConstraints

from benchmark.scoring.catalogue import Metric
from benchmark.scoring.undefined import Undefined
from benchmark.store import key_of
from benchmark.yaml_files import validate
from methods.catalogue import find_class, is_file, repository_of
from methods.provenance import surroundings, watching
from methods.provenance.code import Reach, Roots, reach
from methods.provenance.places import files_of, is_installed, is_ours
from methods.provenance.scripts import as_its_own_program
from zoomkit.errors import UserError
from zoomkit.seeds import seeded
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
        self.repository = repository_of(source, is_network=False)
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
        roots = Roots(modules, frozenset(self.name.split(".")), self.file.parent, packages, repository=self.repository)
        return reach(roots, also=[self.file])


def code_files(source: str) -> frozenset[Path]:
    """Returns a metric's own file, and those that it imports."""
    return _Function(source).code().files


def files_read(source: str) -> set[Path]:
    """Those beside a metric's file that its modules have opened in this command, apart from the modules themselves."""
    function = _Function(source)
    code, folder = function.code().files, function.file.parent
    read = (path for module in code for path in (*watching.files_read_by(module), *watching.uses[module].modules))
    beside = {path.resolve() for path in read if path.is_file() and path.resolve().is_relative_to(folder)} - code
    return {
        path
        for path in beside
        if not (is_ours(path) or is_installed(path) or path.relative_to(folder).parts[0].startswith("."))
    }


def check_reads(metric: Metric) -> None:
    """A file that only real pictures lead it to is in no key, so it could change and leave old scores standing."""
    if unkeyed := sorted(files_read(metric.source) - metric.reads):
        raise UserError(
            f"the metric {metric.name} reads {unkeyed[0].name} only for some pictures: "
            "list it in a parameter `reads=[...]`, so that a change to it scores again."
        )


def describe(name: str, source: str, installed: Distribution | None = None) -> Metric:
    """`source` is `/path/file.py:function` or `module:function`."""
    function = _Function(source)
    declared, code = function.declared, function.code()
    if absent := [path for path in function.reads if not path.is_file()]:
        raise UserError(f"the metric {name} reads {absent[0]}, which is not a file: correct `reads`.")
    patches, patches_in_memory = surroundings.patches(code)
    digests = code.digests | surroundings.variables(code.users_words) | patches | patches_in_memory
    files = [watching.digest_of(path) for path in function.reads]
    version = key_of(function.name, digests, files, installed and installed.version)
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
        version=version,
        code_version=version,
        implementation="benchmark.scoring.user_metrics:score",
        source=source,
        imports=tuple(sorted(code.libraries)),
        in_memory=tuple(patches_in_memory),
        reads=frozenset(function.reads),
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
    # An infinite value would take its image out of every column, as an exact prediction's PSNR does.
    if not all(map(math.isfinite, values)):
        raise Undefined(f"{function.title} gave no finite number", "correct it, or leave out the image.")
    return values


def _unit(rgb: np.ndarray, peak: float) -> np.ndarray:
    return np.divide(rgb.transpose(1, 2, 0), peak, dtype=np.float32, order="C")


def _value(function: _Function, images: dict[str, np.ndarray]) -> float:
    try:
        with watching.watch(), seeded(0), as_its_own_program(function.repository):
            value = function.call(**images)
        watching.of_single_tasks.update(map(Path.resolve, watching.read_by_this_task))
    except Exception as error:  # It is the user's own code.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" in line {frame.lineno}" for frame in frames if Path(frame.filename).resolve() == function.file]
        raise UserError(f"the metric {function.title} raised {error!r}{''.join(lines[-1:])}: correct it.") from error
    if hasattr(value, "item") and math.prod(value.shape) == 1:
        value = value.item()
    if not isinstance(value, int | float):
        raise UserError(f"the metric {function.title} returned a {type(value).__name__}: return one number.")
    return float(value)
