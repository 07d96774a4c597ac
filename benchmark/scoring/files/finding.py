"""Finding metrics: built in, in pyiqa, installed through an entry point, or in a file. Imports no torch.

A *reference* is what the user wrote, and may hold a path. A *name* is what records and tables have, and holds none.
"""

import runpy
from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from benchmark.scoring.catalogue import METRICS, Metric, pyiqa_metric
from benchmark.scoring.packaged import packaged_file
from benchmark.scoring.user_metrics import describe
from methods.catalogue import is_file
from zoomkit.errors import UserError, unknown

PYIQA = "pyiqa:"
# These are distances, although the table of pyiqa 0.1.16 does not say that lower is better.
_UNMARKED_DISTANCES = {"dmm"}


def installed_metrics() -> dict[str, EntryPoint]:
    """Nothing is imported."""
    points = {point.name.lower(): point for point in entry_points(group="zoombench.metrics")}
    return {name: point for name, point in points.items() if name not in METRICS}


def normalised(reference: str) -> str:
    """In lower case, except for paths and the names of functions and of pyiqa's metrics, where case matters."""
    reference = reference.strip()
    if is_file(reference):
        return reference
    return PYIQA + reference[len(PYIQA) :] if reference.lower().startswith(PYIQA) else reference.lower()


def metric_name(reference: str) -> str:
    return Path(reference).name if is_file(reference) else reference


def is_metric(reference: str) -> bool:
    """Whether it has the form of one. Nothing is imported."""
    return reference in METRICS or is_file(reference) or reference.startswith(PYIQA) or reference in installed_metrics()


def checked(reference: str) -> str:
    """The normalised reference, or a ValueError that says what is wrong with its form."""
    if not is_metric(reference := normalised(reference)):
        raise ValueError(unknown("metric", reference, [*METRICS, *installed_metrics()]))
    if is_file(reference) and not reference.rpartition(".py:")[2].isidentifier():
        raise ValueError(f"the metric {metric_name(reference)} names no function: write it as FILE.py:function.")
    return reference


def find_metric(reference: str) -> Metric:
    try:
        reference = checked(reference)
    except ValueError as error:
        raise UserError(str(error)) from None
    if reference in METRICS:
        return METRICS[reference]
    if is_file(reference):
        file, _, function = reference.rpartition(":")
        if not (path := Path(file).expanduser()).is_file():
            raise UserError(f"{path} does not exist: correct the path of the metric.")
        return describe(metric_name(reference), f"{path.resolve()}:{function}")
    if reference.startswith(PYIQA):
        return _from_pyiqa(reference)
    point = installed_metrics()[reference]
    return describe(reference, f"{point.module}:{point.attr}", point.dist)


def find_metrics(references: Iterable[str]) -> dict[str, Metric]:
    """By name. Two that a table could not tell apart are refused."""
    found: dict[str, Metric] = {}
    for metric in map(find_metric, references):
        if found.setdefault(metric.name, metric) != metric:
            raise UserError(f"two different metrics are called {metric.name}: rename one's file.")
        if twins := [each.name for each in found.values() if each != metric and each.heading == metric.heading]:
            raise UserError(f"{twins[0]} and {metric.name} both have the heading {metric.heading}: change one.")
    return found


def _from_pyiqa(reference: str) -> Metric:
    """Its table of metrics is read apart from the package, whose import takes torch and many seconds."""
    name = reference.removeprefix(PYIQA)
    metric = pyiqa_metric(reference, f"{name} (pyiqa)", name, name)
    if not (table := packaged_file("pyiqa", "default_model_configs.py")):
        # No score has this version, so none that is in the store can be ranked without its direction.
        return replace(metric, has_direction=False, version=0)
    if name not in (known := runpy.run_path(str(table))["DEFAULT_CONFIGS"]):
        raise UserError(unknown("pyiqa metric", name, known))
    if "fid" in name or name == "inception_score":  # pyiqa tells them by the same rule.
        raise UserError(f"{reference} takes a whole set of images as a folder: use the built-in fid, or leave it out.")
    return replace(
        metric,
        higher_is_better=not known[name].get("lower_better", name in _UNMARKED_DISTANCES),
        needs_target=known[name]["metric_mode"] == "FR",
    )
