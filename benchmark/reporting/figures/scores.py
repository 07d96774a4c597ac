"""The grid figure (the ZIC paper's Fig. 7) and the strip of crops (its Figs. 5 and 6)."""

import io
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
from matplotlib.patches import Rectangle

from benchmark.reporting.captions import conditions
from benchmark.reporting.table import heading
from benchmark.results.manifest import Manifest, Sample, VariantInfo
from benchmark.results.summary import Group, Summary
from benchmark.store import atomic

_ACROSS, _DOWN, _CELL = 9, 7, 1.15  # crops in a line, lines in a figure, and the inches that each takes
_WIDE = "Wide view"
# Names are never maths, and publishers refuse Type 3 fonts.
_STYLE = {
    "font.size": 8,
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
    "image.composite_image": False,
}


@contextmanager
def saved_figure(
    stem: Path, width: float, height: float, footer: str = "", pdf: bool = True, layout: str = "constrained"
) -> Iterator[Figure]:
    """A figure that is written as PNG, and perhaps PDF, on leaving."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height), layout=layout)  # type: ignore[arg-type]
        if footer:
            figure.supxlabel(textwrap.fill(footer, int(17 * width)), fontsize=7)
        yield figure
        for suffix in (".pdf", ".png") if pdf else (".png",):
            metadata = {"CreationDate": None} if suffix == ".pdf" else {}
            drawn = io.BytesIO()  # matplotlib's PDF writer would hide a full disk behind an error of its own
            figure.savefig(drawn, format=suffix[1:], dpi=170, metadata=metadata)
            with atomic(stem.with_name(stem.name + suffix)) as scratch:
                scratch.write_bytes(drawn.getbuffer())
            figure.set_layout_engine("none")  # laid out once


def draw_grid(manifest: Manifest, stem: Path) -> None:
    summary, cells = Summary(manifest), [variant for variant in manifest.variants if variant.cell]
    scored = {
        series.metric
        for series in manifest.scores
        if (series.method, series.variant) == (cells[0].method, cells[0].variant)
    }
    metrics, footer = (
        [metric for metric in manifest.metrics if metric in scored] or manifest.metrics,
        conditions(manifest, manifest.grid_seeds),
    )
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
    axes.set(xlabel=across, ylabel=heading(summary.facts_of(metric)))
    axes.set_title(group.title, fontsize=8)
    axes.grid(alpha=0.3)


def draw_crops(manifest: Manifest, folder: Path, stem: Path) -> None:
    samples = tuple(sample for sample in manifest.samples if not sample.worst_of)
    columns: list[tuple[str, list[str | None]]] = [
        (_WIDE, [sample.overview if sample.outlines else None for sample in samples]),
        ("Input", [sample.input for sample in samples]),
    ]
    for variant in manifest.rows():
        columns.append((variant.label, [sample.predictions.get(variant.name) for sample in samples]))
        columns.append((f"{variant.label}*", [sample.transferred.get(variant.name) for sample in samples]))
    columns.append(("Target", [sample.target for sample in samples]))
    columns = [column for column in columns if any(column[1])]
    lines = math.ceil(len(columns) / _ACROSS)  # for each sample
    every = math.ceil(lines * len(samples) / _DOWN)  # so that the figure fits a page
    samples, columns = samples[::every], [(label, files[::every]) for label, files in columns]
    across = math.ceil(len(columns) / lines)
    footer = f"{', '.join(dict.fromkeys(sample.dataset for sample in samples))}. {conditions(manifest, seeds=1)}"
    if manifest.transfer:
        footer += " * Trained on another sensor."
    if columns[0][0] == _WIDE:
        footer += " The dotted box is the overlap, and the red one the crop."
    # Laid out by hand: a layout engine takes seconds over this many panels.
    width, height = _CELL * across + 0.3, (_CELL + 0.2) * lines * len(samples) + 0.4
    with saved_figure(stem, width, height, footer, layout="none") as figure:
        canvas = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        canvas.set_axis_off()
        for row, sample in enumerate(samples):
            for index, (label, files) in enumerate(columns):
                left, top = 0.25 + _CELL * (index % across), (_CELL + 0.2) * (row * lines + index // across) + 0.25
                side = _CELL - 0.05
                canvas.text(left + side / 2, top - 0.03, textwrap.fill(label, 22), ha="center", va="bottom", size=6.5)
                if (file := files[row]) and (folder / file).exists():
                    extent = (left, left + side, top + side, top)
                    if label == _WIDE:
                        extent = _outline(canvas, sample, left, top, side)
                    canvas.imshow(imread(folder / file), extent=extent, interpolation="none")
                else:
                    canvas.text(left + side / 2, top + side / 2, "–", ha="center")
                if not index:
                    name = f"{sample.image[-18:]} ×{sample.scale}"
                    canvas.text(0.14, top + side / 2, name, rotation=90, ha="center", va="center", size=6.5)


def _outline(canvas: Axes, sample: Sample, left: float, top: float, side: float) -> tuple[float, float, float, float]:
    """Marks the overlap and the crop, and returns where the whole view goes."""
    unit = side / max(sample.size)
    height, width = (unit * length for length in sample.size)
    left, top = left + (side - width) / 2, top + (side - height) / 2
    for box, colour, style in (*((box, "white", ":") for box in sample.outlines.values()), (sample.box, "red", "-")):
        if box:
            corner, (down, across) = (left + unit * box.left, top + unit * box.top), box.shape
            canvas.add_patch(Rectangle(corner, unit * across, unit * down, fill=False, color=colour, ls=style, lw=0.8))
    return left, left + width, top + height, top
