"""Views of the kernel study: the ZIC paper's Fig. 2, and its numbers as a table."""

from pathlib import Path

import numpy as np

from benchmark.reporting.figures.saving import saved_figure
from benchmark.reporting.formats.plain import to_csv
from benchmark.reporting.html.pages import render
from benchmark.reporting.html.report import FILE, data_uri
from benchmark.reporting.table import Cell, Table
from benchmark.reporting.views import announce, write_tables
from benchmark.results.kernels import KernelStudy, PairKernels
from benchmark.results.summary import Group
from benchmark.store import write_text


def write_kernel_views(study: KernelStudy, folder: Path, show: bool = True) -> None:
    groups: dict[Group, list[PairKernels]] = {}
    for pair in study.pairs:
        groups.setdefault(Group(pair.dataset, pair.scale), []).append(pair)
    stages = list(study.pairs[0].errors)
    errors = {group: 1e3 * np.array([list(pair.errors.values()) for pair in own]) for group, own in groups.items()}
    counts = ", ".join(f"{len(own)} of {group.title}" for group, own in groups.items())
    footer = f"Profile {study.profile}, {study.split} pairs: {counts}."
    if study.left_out:
        footer += f" {study.left_out} unusable files or pairs were left out."
    rows = [[Cell(stage)] for stage in stages]
    for by_pair in errors.values():
        means = by_pair.mean(axis=0)
        for row, mean in zip(rows, means, strict=True):
            row += [Cell(f"{mean:.3f}"), Cell(f"{mean / means[0]:.2f}")]
    meaning = "The error is the mean absolute difference for each tap from the nearest Gaussian, in thousandths."
    headings = [(group.title, ["Error", "Ratio to sensor"]) for group in groups]
    table = Table(study.experiment, f"{study.description} {meaning} {footer}", ["After"], headings, rows)
    write_tables({"table": [table]}, folder)
    write_text(folder / "scores.csv", to_csv(study.scores()))

    with saved_figure(folder / "kernels", 7.2, 3.3 * len(groups) + 0.2, footer) as figure:
        grid = figure.add_gridspec(2 * len(groups), len(stages), height_ratios=[1, 1.4] * len(groups))
        for index, (group, own) in enumerate(groups.items()):
            kernels = np.array([list(pair.kernels.values()) for pair in own]).mean(axis=0)
            for column, (stage, kernel) in enumerate(zip(stages, kernels, strict=True)):
                axes = figure.add_subplot(grid[2 * index, column], xticks=[], yticks=[])
                axes.imshow(kernel, vmin=0, vmax=kernels.max(), cmap="magma", interpolation="none")
                axes.set_title(stage, fontsize=8)
                axes.set_ylabel("" if column else "mean kernel")
            axes = figure.add_subplot(grid[2 * index + 1, :])
            axes.bar(stages, errors[group].mean(axis=0), width=0.5, color="lightsteelblue")
            axes.plot(stages, errors[group].T, "k.", markersize=2)
            axes.set(ylabel="Gaussian fit error ×1000", xlabel=f"{group.title}; a dot for each pair")
    page = {"title": study.experiment, "lead": "", "sections": {"Kernels": [table]}}
    write_text(folder / FILE, render("plain.html", **page, pictures={"kernels": data_uri(folder / "kernels.png")}))
    announce([table] if show else [], folder)
