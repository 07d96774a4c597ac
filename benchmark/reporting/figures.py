"""The grid figure (the ZIC paper's Fig. 7) and the strip of crops (its Figs. 5 and 6)."""

import math
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imread

from benchmark.manifest import Manifest, VariantInfo
from benchmark.reporting.summary import Group, Summary
from benchmark.reporting.table import conditions
from benchmark.scoring.catalogue import METRICS
from benchmark.store import atomic

# Names are never maths, and publishers refuse Type 3 fonts.
_STYLE = {"font.size": 8, "text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42}


@contextmanager
def saved_figure(stem: Path, width: float, height: float, footer: str, pdf: bool = True) -> Iterator[Figure]:
    """A figure that is written as PNG, and perhaps PDF, on leaving."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height), layout="constrained")
        figure.supxlabel(textwrap.fill(footer, int(17 * width)), fontsize=7)
        yield figure
        for suffix, metadata in [(".pdf", {"CreationDate": None})] * pdf + [(".png", {})]:
            with atomic(stem.with_name(stem.name + suffix)) as scratch:
                figure.savefig(scratch, dpi=170, metadata=metadata)
            figure.set_layout_engine("none")  # laid out once


def draw_grid(manifest: Manifest, stem: Path) -> None:
    summary, metrics = Summary(manifest), manifest.metrics
    cells = [variant for variant in manifest.variants if variant.cell]
    with saved_figure(stem, 2.6 * len(metrics) + 1, 2.3 * len(summary.groups) + 0.3, conditions(manifest)) as figure:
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
    facts = METRICS[metric]
    axes.set(xlabel=across, ylabel=f"{facts.heading} {'↑' if facts.higher_is_better else '↓'}")
    axes.set_title(group.title, fontsize=8)
    axes.grid(alpha=0.3)


def draw_crops(manifest: Manifest, folder: Path, stem: Path) -> None:
    variants = [variant for variant in manifest.variants if variant.cell is None]
    labels = ["Input", *(variant.label for variant in variants), "Target"]
    samples = manifest.samples
    footer = f"{', '.join(dict.fromkeys(sample.dataset for sample in samples))}. {conditions(manifest)}"
    with saved_figure(stem, 1.15 * len(labels) + 0.3, 1.17 * len(samples) + 0.5, footer) as figure:
        panels = figure.subplots(len(samples), len(labels), squeeze=False)
        for sample, row in zip(samples, panels, strict=True):
            files = [sample.input, *(sample.predictions.get(variant.name) for variant in variants), sample.target]
            for file, axes in zip(files, row, strict=True):
                axes.set(xticks=[], yticks=[], frame_on=False)
                if file and (folder / file).exists():
                    axes.imshow(imread(folder / file), interpolation="none")
                else:
                    axes.text(0.5, 0.5, "–", ha="center")
            row[0].set_ylabel(f"{sample.image[-18:]} ×{sample.scale}", fontsize=7)
        for label, axes in zip(labels, panels[0], strict=True):
            axes.set_title(textwrap.fill(label, 18), fontsize=8)
