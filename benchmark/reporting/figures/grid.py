"""The grid figure: the ZIC paper's Fig. 7."""

import math
from itertools import cycle
from pathlib import Path

from matplotlib.axes import Axes

from benchmark.reporting.figures.saving import saved_figure
from benchmark.reporting.ranking import Ranking
from benchmark.reporting.table import heading
from benchmark.reporting.wording.captions import conditions
from benchmark.results.manifest import Manifest, VariantInfo
from benchmark.results.summary import Group, Summary


def draw_grid(manifest: Manifest, stem: Path) -> None:
    summary, cells = Summary(manifest), [variant for variant in manifest.variants if variant.cell]
    scored = [m for m in manifest.metrics if any(summary.series(cells[0], group, m) for group in summary.groups)]
    metrics, footer = scored or manifest.metrics, conditions(Ranking.of_variants(manifest, cells))
    with saved_figure(stem, 2.6 * len(metrics) + 1, 2.3 * len(summary.groups) + 0.3, footer) as figure:
        panels = figure.subplots(len(summary.groups), len(metrics), squeeze=False)
        for group, row in zip(summary.groups, panels, strict=True):
            for metric, axes in zip(metrics, row, strict=True):
                _draw_panel(axes, summary, cells, group, metric)
        if (legend := panels[0, 0].get_legend_handles_labels())[0]:
            figure.legend(*legend, loc="outside right center", frameon=False)


def _draw_panel(axes: Axes, summary: Summary, cells: list[VariantInfo], group: Group, metric: str) -> None:
    lines: dict[str, list[tuple[str, float]]] = {}
    for variant in cells:
        assert variant.cell is not None
        (across, position), *others = variant.cell.items()
        mean = summary.mean(variant, group, metric)
        label = ", ".join(f"{key} = {value}" for key, value in others)
        lines.setdefault(label, []).append((str(position), math.nan if mean.value is None else mean.value))
    for (label, points), marker in zip(lines.items(), cycle("os^Dv<>"), strict=False):
        axes.plot(*zip(*points, strict=True), marker=marker, markersize=3.5, linewidth=1, label=label)
    if all(math.isnan(value) for points in lines.values() for _, value in points):
        axes.text(0.5, 0.5, mean.reason.replace(" were ", "\nwere "), ha="center", transform=axes.transAxes)
        axes.set_yticks([])
    axes.set(xlabel=across, ylabel=heading(summary.manifest.facts_of(metric)))
    axes.set_title(group.title, fontsize=8)
    axes.grid(alpha=0.3)
