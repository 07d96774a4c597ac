"""Quality against cost, and training curves, as vector drawings of a column's width."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter

from benchmark.config.style import FigureStyle
from benchmark.reporting.figures.scores import saved_figure
from benchmark.reporting.formats.latex import joined
from benchmark.reporting.paper.crops import WIDTHS
from benchmark.reporting.paper.selection import Row, Selection
from benchmark.reporting.table import count, heading
from benchmark.results.summary import REGIONS, Group
from zoomkit.errors import UserError, unknown

_AXES = {"parameters": "Parameters", "multiply-adds": "Multiply-adds", "latency": "Seconds", "memory": "Peak bytes"}
_MARKERS, _DASHES = "osD^v<>PX", ("-", "--", ":")
_MOST_POINTS = 50


class NothingToDraw(UserError):
    """The run has no costs, or no curves."""


def _group(chosen: Selection) -> Group:
    """The first dataset, at its largest scale."""
    return max((group for group in chosen.groups if group.dataset == chosen.groups[0].dataset), key=lambda g: g.scale)


def _cost(row: Row, scale: int, which: str) -> float | None:
    if cost := row.variant.costs.get(scale):
        return {"parameters": cost.parameters, "multiply-adds": cost.multiply_adds, "latency": cost.seconds}.get(
            which, cost.peak_bytes
        )
    counted = (model.parameters for model in row.variant.models if model.scale == scale)
    return next(counted, None) if which == "parameters" else None


def draw_cost(chosen: Selection, style: FigureStyle, stem: Path) -> str:
    """Returns what its caption must say."""
    group = _group(chosen)
    which = style.cost or (
        "multiply-adds" if any(group.scale in row.variant.costs for row in chosen.rows) else "parameters"
    )
    column = chosen.column(group, chosen.metrics(group)[0])
    points = [
        (row.label, cost, mean.value)
        for row, mean in zip(chosen.rows, column.means, strict=True)
        if mean.value is not None and (cost := _cost(row, group.scale, which))
    ]
    if not points:
        raise NothingToDraw(f"no row has its {which} measured: run the experiment with --costs=true.")
    with saved_figure(stem, WIDTHS[style.width or "column"], _height(len(points))) as figure:
        axes = figure.subplots()
        for (label, cost, value), marker in zip(points, cycle(_MARKERS), strict=False):
            axes.plot(cost, value, marker, markersize=4.5, label=label)
        axes.set(xscale="log", xlabel=_AXES[which], ylabel=heading(column.metric))
        axes.xaxis.set_major_formatter(FuncFormatter(_short))
        is_narrow = max(point[1] for point in points) < 8 * min(point[1] for point in points)
        axes.xaxis.set_minor_formatter(FuncFormatter(_short) if is_narrow else NullFormatter())
        _finish(axes)
    chosen.say_left_out([label for label, _, _ in points], f"a score, or of any {which}")
    measured = "" if which == "parameters" else f" for {chosen.measured_inputs([group.scale])}"
    place = f"×{group.scale}" + (f", {REGIONS[group.region]}," if group.region else "")
    words = [column.metric.heading, "on", chosen.dataset_label(group), f"{place} against {which}{measured}."]
    return joined(words, " ")


def draw_curves(chosen: Selection, style: FigureStyle, stem: Path) -> str:
    """Returns what its caption must say. A row's line is of its part that logged most, averaged over seeds."""
    scale, logged = _group(chosen).scale, list[tuple[str, dict[str, dict[str, dict[float, list[float]]]]]]()
    for row in chosen.rows:
        curves: dict[str, dict[str, dict[float, list[float]]]] = defaultdict(
            lambda: defaultdict(lambda: defaultdict(list))
        )
        parts = (
            (part, key) for model in row.variant.models if model.scale == scale for part, key in model.parts.items()
        )
        for part, key in ((part, key) for part, key in parts if key in chosen.manifest.parts):
            for point in chosen.manifest.parts[key].record.curve:
                for name in point.keys() - {"step"}:
                    curves[name][part][point["step"]].append(point[name])
        logged.append((row.label, curves))
    if not (names := sorted({name for _, curves in logged for name in curves})):
        raise NothingToDraw("no row was trained in this run, so there are no curves.")
    validated = (curves.get("validation/psnr", {}).values() for _, curves in logged if curves)
    has_course = all(any(len(steps) > 1 for steps in parts) for parts in validated)  # One point is no curve.
    asked = style.curve or next((f"validation/{metric.lower()}" for metric in style.metrics), None)
    if (name := asked or ("validation/psnr" if has_course else "train/loss")) not in names:
        raise (UserError if asked else NothingToDraw)(unknown("curve", name, names))
    # Rows that share a training would hide each other, so they share a line.
    lines: dict[tuple[tuple[float, float], ...], list[str]] = defaultdict(list)
    for label, curves in (each for each in logged if name in each[1]):
        steps = max(curves[name].values(), key=len)
        lines[tuple(sorted((step, fmean(values)) for step, values in steps.items()))].append(label)
    chosen.say_left_out([label for labels in lines.values() for label in labels], f"the curve {name}")
    split, _, what = name.partition("/")
    what = chosen.manifest.facts_of(what).heading if chosen.manifest.has_facts(what) else what
    title = f"{'Training' if split == 'train' else split.capitalize()} {what}".strip()
    with saved_figure(stem, WIDTHS[style.width or "column"], _height(len(lines))) as figure:
        axes = figure.subplots()
        for index, (points, labels) in enumerate(lines.items()):
            axes.plot(
                *zip(*_averaged(points), strict=True),
                _DASHES[index // 10 % 3],
                marker="." if len(points) < 10 else "",
                lw=1,
                label=textwrap.fill(", ".join(labels), 32),
            )
        values = [value for points in lines for _, value in points]
        is_wide = min(values) > 0 and max(values) > 20 * min(values)  # Methods' losses are in different units.
        axes.set(xlabel="Step", ylabel=title, yscale="log" if is_wide else "linear")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
        _finish(axes)
    smoothing = ", averaged over nearby steps" if max(map(len, lines)) > _MOST_POINTS else ""
    return f"{title} at ×{scale}{smoothing}." + (" Rows may have different losses." if "loss" in name else "")


def _averaged(points: Sequence[tuple[float, float]]) -> list[np.ndarray]:
    """A single batch's loss says more of its crops than of the training."""
    return [run.mean(axis=0) for run in np.array_split(np.array(points), min(len(points), _MOST_POINTS))]


def _short(value: float, place: int) -> str:
    return count(value).replace(".00", "").replace(".0k", "k")


def _height(entries: int) -> float:
    return 2.1 + 0.14 * -(-entries // 3)


def _finish(axes: Axes) -> None:
    axes.grid(alpha=0.3, lw=0.5)
    axes.tick_params(which="both", labelsize=6.5)
    labels = [str(line.get_label()) for line in axes.lines]
    columns = 3 if max(map(len, labels), default=0) < 18 else 2
    # Lines are passed by hand, since matplotlib would leave out a label that starts with an underscore.
    axes.figure.legend(
        axes.lines,
        labels,
        loc="outside lower center",
        ncols=columns,
        fontsize=6.5,
        frameon=False,
        columnspacing=1,
        handletextpad=0.3,
    )
