"""What methods found in one test input: estimated kernels, and ZeDuSR's spectra (its supplement's Fig. 1)."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib.image import imread

from benchmark.reporting.figures.saving import saved_figure
from benchmark.reporting.ranking import Ranking
from benchmark.reporting.wording.captions import conditions
from benchmark.results.manifest import Manifest

_MOST = 12


def draw_findings(manifest: Manifest, folder: Path, stem: Path) -> None:
    """Only methods with curves are drawn, each in a panel. The first also shows its pictures."""
    sample = max(manifest.samples, key=lambda sample: (len(sample.findings), not sample.worst_of))
    found = [(v.label, sample.findings[v.name]) for v in manifest.variants if v.name in sample.findings]
    found = [(label, record) for label, record in found if record.curves][:_MOST]
    if not found:
        return
    (first, shown), lines = found[0], -(-len(found) // 4)
    drawn = Ranking.of_variants(manifest, [row for row in manifest.variants if row.label in dict(found)])
    drawn = drawn.on([group for group in drawn.groups if group.dataset == sample.dataset])
    footer = f"{sample.dataset}: {sample.image} ×{sample.scale}. {conditions(drawn, 'first seed')}"
    with saved_figure(stem, 7, 1.9 + 1.35 * lines, footer, layout="none") as figure:
        grid = figure.add_gridspec(
            lines + 1, 4, left=0.1, right=0.98, top=0.95, bottom=0.75 / figure.get_figheight(), hspace=0.45, wspace=0.3
        )
        for column, (title, file) in enumerate(list(shown.pictures.items())[:3]):
            axes = figure.add_subplot(grid[0, column], xticks=[], yticks=[])
            axes.set_title(title, fontsize=7)
            axes.set_ylabel("" if column else first)
            if (folder / file).exists():
                axes.imshow(imread(folder / file), cmap="magma", vmin=0, vmax=1, interpolation="none")
        for index, (label, record) in enumerate(found):
            axes = figure.add_subplot(grid[1 + index // 4, index % 4])
            for name, curve in record.curves.items():
                axes.plot(np.linspace(0, 1, len(curve)), curve, linewidth=1, label=name)
            axes.set_title(textwrap.shorten(label, 32, placeholder="…"), fontsize=7, y=1)
            axes.set(xticks=[0, 0.5, 1], xlabel=record.axes[0] if index + 4 >= len(found) else "")
            axes.set_ylabel("" if index % 4 else textwrap.fill(record.axes[1], 14), fontsize=7)
            axes.tick_params(labelsize=7)
        figure.legend(*axes.get_legend_handles_labels(), loc="upper right", frameon=False, fontsize=7)
