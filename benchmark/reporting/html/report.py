"""`report.html`: the tables, and the data from which its script draws plots and the viewer."""

import base64
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmark.reporting.costs import COSTS, Measurements
from benchmark.reporting.differences import gaps_from
from benchmark.reporting.html.pages import render
from benchmark.reporting.html.rows import cards, scene_tables
from benchmark.reporting.ranking import Ranking
from benchmark.reporting.table import heading, printed
from benchmark.reporting.views import Tables
from benchmark.reporting.wording.captions import conditions, no_verdict
from benchmark.results.manifest import Manifest, VariantInfo
from benchmark.store import write_text

FILE = "report.html"
_PICTURE_BYTES = 18_000_000  # a third more once encoded

# The symbols that built-in methods put in labels, claims and grids, after the methods that use them.
_SYMBOLS = {
    ("zic", "zic+"): "In ZIC, d_x is the number of basis images that the network proposes, and d_k the number of basis "
    "blur kernels. A least-squares solve mixes them to fit the input. With d_x = 0 there is no solve, and with d_k = 0 "
    "the kernel is predicted outright."
}


def write_report(manifest: Manifest, tables: Tables, folder: Path) -> None:
    first, pictures = tables.rankings[0], dict[str, str]()
    samples = list(_samples(manifest, folder, pictures))
    data = {
        "intervals": [plot for ranking in tables.rankings for plot in _intervals(ranking)],
        "grids": list(_grids(first)),
        "costs": list(_costs(first)),
        "cards": list(cards(first)),
        "samples": samples,
        "pictures": pictures,
        "labels": {variant.name: variant.label for variant in manifest.variants},
        "rows": [variant.name for variant in manifest.variants],  # the keys of `labels` are written sorted
    }
    lead = " ".join(filter(None, (manifest.description, tables.headline, conditions(first), no_verdict(first))))
    page = render(
        "report.html",
        title=manifest.experiment,
        lead=lead,
        tables=tables,
        data=data,
        symbols=_symbols(manifest.variants),
        grid_symbols=_symbols([row for row in manifest.variants if row.cell]),
        left_out=len(manifest.samples) - len(samples),
        training_pairs=_training_pairs(manifest, folder),
        scenes=list(scene_tables(first)),
        grid_conditions=conditions(Ranking.of_variants(manifest, [row for row in manifest.variants if row.cell])),
    )
    write_text(folder / FILE, page)


def _symbols(rows: Sequence[VariantInfo]) -> str:
    return " ".join(text for methods, text in _SYMBOLS.items() if any(row.method in methods for row in rows))


def data_uri(path: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()


def _intervals(ranking: Ranking) -> Iterator[dict[str, Any]]:
    for group, column in ranking.every_column:
        rows = [
            {
                "label": ranking.rows[row].label,
                "mean": gap.difference.mean,
                "margin": gap.interval and gap.interval.high - gap.difference.mean,
                "sure": gap.standing in ("better", "worse"),
            }
            for row, gap in gaps_from(column, ranking.reference or 0).items()
        ]
        if rows:
            title, reference = f"{ranking.name}: {group.title}", ranking.rows[ranking.reference or 0].label
            yield {"title": title, "axis": f"{heading(column.metric)}, minus {reference}'s", "rows": rows}


def _grids(ranking: Ranking) -> Iterator[dict[str, Any]]:
    cells = [variant for variant in ranking.manifest.variants if variant.cell]
    if not cells or ranking.manifest.transfer:
        return
    for group, column in ranking.every_column:
        metric = column.metric.name
        if not any(ranking.summary.series(variant, group, metric) for variant in cells):
            continue
        points = []
        for variant in cells:
            (across, x), *others = (variant.cell or {}).items()
            value = ranking.summary.mean(variant, group, metric).value
            y = ", ".join(f"{key} = {setting}" for key, setting in others)
            is_in_table = any(row.settings == variant.settings for row in ranking.variants)
            place = {"x": f"{across} = {x}", "y": y, "in_table": is_in_table}
            points.append(place | {"value": _finite(value), "text": printed(value, column.metric)})
        title = f"{group.title}: {heading(column.metric)}"
        yield {"title": title, "higher": column.metric.higher_is_better, "cells": points}


def _costs(ranking: Ranking) -> Iterator[dict[str, Any]]:
    """They are against what was measured, or else against the parameters. Each machine's times stand apart."""
    for group in ranking.leading_groups:
        column, axes = ranking.columns(group)[0], dict[str, list]()
        measurements = Measurements(ranking.variants, [group.scale])
        for variant, mean in zip(ranking.variants, column.means, strict=True):
            cost = variant.costs.get(group.scale)
            for which in ("multiply-adds", "latency") if cost else ("parameters",):
                axis, label, mark = COSTS[which].axis, variant.label, measurements.mark(variant, group.scale, which)
                if which == "multiply-adds":
                    axis += f" for {measurements.size(which)}"
                    label += " (partly counted)" if mark else ""
                else:
                    axis += mark
                if (figure := measurements.value(variant, group.scale, which)) and _finite(mean.value) is not None:
                    axes.setdefault(axis, []).append({"label": label, "x": figure, "y": mean.value})
        for axis, points in axes.items():
            yield {"title": group.title, "x": axis, "y": heading(column.metric), "points": points}


def _samples(manifest: Manifest, folder: Path, pictures: dict[str, str]) -> Iterator[dict[str, Any]]:
    """Yields as many as the limit allows, the worst cases last. Fills `pictures`."""
    rows, spent = {variant.name for variant in manifest.variants if variant.tables}, 0
    for sample in sorted(manifest.samples, key=lambda sample: bool(sample.worst_of)):
        shown = sample.but(
            predictions={name: file for name, file in (sample.predictions | sample.transferred).items() if name in rows}
        )
        files = [file for file in shown.but(transferred={}).files if file not in pictures and (folder / file).is_file()]
        size = sum((folder / file).stat().st_size for file in files)
        if spent + size <= _PICTURE_BYTES and (folder / sample.input).is_file():
            spent += size
            pictures |= {file: data_uri(folder / file) for file in files}
            yield shown.model_dump(mode="json") | {"transferred": list(sample.transferred)}


def _training_pairs(manifest: Manifest, folder: Path) -> dict[str, str]:
    """Returns the picture of each row that has one, by the row's name."""
    known = manifest.sample_files
    files = {row.name: folder / row.training_pairs for row in manifest.variants if row.training_pairs in known}
    return {name: data_uri(file) for name, file in files.items() if file.is_file()}


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
