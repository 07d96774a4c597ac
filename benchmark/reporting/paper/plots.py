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
from benchmark.reporting.copied import COPIED
from benchmark.reporting.costs import COSTS, Measurements
from benchmark.reporting.figures.saving import WIDTHS, saved_figure
from benchmark.reporting.formats.latex import joined
from benchmark.reporting.ranking import RankedRow, Ranking
from benchmark.reporting.table import count, heading
from benchmark.results.scores import curve_points
from benchmark.results.summary import Group
from zoomkit.errors import UserError, unknown

_MARKERS, _DASHES = "osD^v<>PX", ("-", "--", ":")
_MOST_POINTS = 50
Curves = dict[str, dict[str, dict[int, list[float]]]]  # The seeds' values, by name, part and step.


class NothingToDraw(UserError):
    """The run has no costs, or no curves."""


def _group(ranking: Ranking) -> Group:
    """Returns the first dataset, at its largest scale."""
    return max((group for group in ranking.groups if group.dataset == ranking.groups[0].dataset), key=lambda g: g.scale)


def draw_cost(ranking: Ranking, style: FigureStyle, stem: Path) -> tuple[str, Ranking]:
    """Returns what its caption must say, and what it shows."""
    group = _group(ranking)
    costs, column = Measurements(ranking.variants, [group.scale], style.output_size), ranking.columns(group)[0]
    which, points = style.cost or ("multiply-adds" if costs.records else "parameters"), []
    if style.output_size:
        costs.require("multiply-adds")
    drawn = []
    for index, row in enumerate(ranking.rows):
        if (value := column.value(index)) is not None and (cost := costs.value(row.variant, group.scale, which)):
            mark = COPIED if index in column.copied else costs.mark(row.variant, group.scale, which)
            points.append((row.label, mark + ranking.seeds_mark(row), cost, value))
            drawn.append(row)
    if not points:
        raise NothingToDraw(f"no row has its {which} measured: run the experiment with --costs=true.")
    with saved_figure(stem, WIDTHS[style.width or "column"], _height(len(points))) as figure:
        axes = figure.subplots()
        for (label, mark, cost, value), marker in zip(points, cycle(_MARKERS), strict=False):
            axes.plot(cost, value, marker, markersize=4.5, label=label + mark)
        axes.set(xscale="log", xlabel=COSTS[which].axis, ylabel=heading(column.metric))
        axes.xaxis.set_major_formatter(FuncFormatter(_short))
        is_narrow = max(point[2] for point in points) < 8 * min(point[2] for point in points)
        axes.xaxis.set_minor_formatter(FuncFormatter(_short) if is_narrow else NullFormatter())
        _finish(axes)
    ranking.say_left_out([label for label, *_ in points], f"a score, or of any {which}")
    measured = "" if which == "parameters" else f" for {costs.size(which)}"
    place = f"×{group.scale}" + (f", {group.region_title}," if group.region else "")
    words = [column.metric.heading, "on", ranking.dataset_label(group), f"{place} against {which}{measured}."]
    said = joined([*words, caveats] if (caveats := costs.caveats([which])) else words, " ")
    return said, ranking.as_drawn(drawn, [group], [column.metric.name])


def draw_curves(ranking: Ranking, style: FigureStyle, stem: Path) -> tuple[str, Ranking]:
    """Returns its caption's words and what it shows. A row's line is of its part that logged most, over all seeds."""
    group, logged = _group(ranking), list[tuple[RankedRow, Curves]]()
    ranking.columns(group)  # Rows that may not share a column were validated unlike too, and are refused here.
    for row in ranking.rows:
        curves: Curves = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        for model, part, step, name, value in curve_points(ranking.manifest, row.variant):
            if model.scale == group.scale:
                curves[name][part][step].append(value)
        logged.append((row, curves))
    if not (names := sorted({name for _, curves in logged for name in curves})):
        raise NothingToDraw("no row was trained in this run, so there are no curves.")
    validated = (curves.get("validation/psnr", {}).values() for _, curves in logged if curves)
    has_course = all(any(len(steps) > 1 for steps in parts) for parts in validated)  # One point is no curve.
    asked = style.curve or next((f"validation/{metric.lower()}" for metric in style.metrics), None)
    if (name := asked or ("validation/psnr" if has_course else "train/loss")) not in names:
        raise (UserError if asked else NothingToDraw)(unknown("curve", name, names))
    # Rows that share a training would hide each other, so they share a line.
    lines: dict[tuple[tuple[float, float], ...], list[str]] = defaultdict(list)
    for row, curves in logged:
        if name in curves:
            steps = max(curves[name].values(), key=len)
            points = tuple(sorted((step, fmean(values)) for step, values in steps.items()))
            lines[points].append(row.label + ranking.seeds_mark(row))
    drawn = [row for row, curves in logged if name in curves]
    ranking.say_left_out([row.label for row in drawn], f"the curve {name}")
    split, _, what = name.partition("/")
    what = ranking.manifest.facts_of(what).heading if ranking.manifest.has_facts(what) else what
    title = f"{'Training' if split == 'train' else split.capitalize()} {what}".strip()
    with saved_figure(stem, WIDTHS[style.width or "column"], _height(len(lines))) as figure:
        axes = figure.subplots()
        for index, (line, labels) in enumerate(lines.items()):
            axes.plot(
                *zip(*_averaged(line), strict=True),
                _DASHES[index // 10 % 3],
                marker="." if len(line) < 10 else "",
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
    caveat = " Rows may have different losses." if "loss" in name and drawn[1:] else ""
    at_scale = [own for own in ranking.groups if own.scale == group.scale]
    return f"{title} at ×{group.scale}{smoothing}.{caveat}", ranking.as_drawn(drawn, at_scale)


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
