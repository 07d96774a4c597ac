"""`report.html`: the tables, and the data from which its script draws plots and the viewer."""

import base64
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmark.reporting.captions import conditions
from benchmark.reporting.claims import no_verdict
from benchmark.reporting.columns import Column
from benchmark.reporting.differences import gaps_from
from benchmark.reporting.html.pages import render
from benchmark.reporting.html.rows import cards, scene_tables
from benchmark.reporting.score_tables import Ranking
from benchmark.reporting.table import heading, printed
from benchmark.reporting.views import Tables
from benchmark.results.manifest import Manifest
from benchmark.results.summary import Mean
from benchmark.store import write_text

FILE = "report.html"
_PICTURE_BYTES = 18_000_000  # a third more once encoded


def write_report(manifest: Manifest, tables: Tables, folder: Path) -> None:
    rankings, pictures = tables.rankings or [Ranking(manifest)], dict[str, str]()
    samples = list(_samples(manifest, folder, pictures))
    data = {
        "intervals": [] if manifest.sweep else [plot for ranking in tables.rankings for plot in _intervals(ranking)],
        "grids": list(_grids(rankings[0])),
        "costs": list(_costs(rankings[0])),
        "cards": list(cards(manifest, tables.rankings)),
        "samples": samples,
        "pictures": pictures,
        "labels": {variant.name: variant.label for variant in manifest.variants},
        "rows": [variant.name for variant in manifest.variants],  # the keys of `labels` are written sorted
    }
    lead = " ".join(filter(None, (manifest.description, tables.headline, conditions(manifest), no_verdict(manifest))))
    left_out = len(manifest.samples) - len(samples)
    page = render(
        "report.html",
        title=manifest.experiment,
        lead=lead,
        tables=tables,
        data=data,
        left_out=left_out,
        scenes=[table for ranking in tables.rankings[:1] for table in scene_tables(ranking)],
        grid_conditions=conditions(manifest, manifest.grid_seeds),
    )
    write_text(folder / FILE, page)


def data_uri(path: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()


def _intervals(ranking: Ranking) -> Iterator[dict[str, Any]]:
    reference = ranking.variants[ranking.reference].label
    for (group, _), column in ranking.columns.items():
        rows = [
            {
                "label": ranking.variants[row].label,
                "mean": gap.difference.mean,
                "margin": gap.interval and gap.interval.high - gap.difference.mean,
                "sure": gap.standing in ("better", "worse"),
            }
            for row, gap in gaps_from(ranking.reference, column).items()
        ]
        if rows:
            title = f"{ranking.name}: {group.title}"
            yield {"title": title, "axis": f"{heading(column.metric)}, minus {reference}'s", "rows": rows}


def _grids(ranking: Ranking) -> Iterator[dict[str, Any]]:
    cells = [variant for variant in ranking.manifest.variants if variant.cell]
    if not cells or ranking.manifest.transfer:
        return
    for (group, metric), column in ranking.columns.items():
        if not any(ranking.summary.series(variant, group, metric) for variant in cells):
            continue
        points = []
        for variant in cells:
            (across, x), *others = (variant.cell or {}).items()
            value = ranking.summary.mean(variant, group, metric).value
            y = ", ".join(f"{key} = {each}" for key, each in others)
            is_in_table = any(row.settings == variant.settings for row in ranking.variants)
            place = {"x": f"{across} = {x}", "y": y, "in_table": is_in_table}
            points.append(place | {"value": _finite(value), "text": printed(value, column.metric)})
        yield {
            "title": f"{group.title}: {heading(column.metric)}",
            "higher": column.metric.higher_is_better,
            "cells": points,
            "verdict": _grid_verdict(points, column, ranking),
        }


def _grid_verdict(cells: list[dict[str, Any]], column: Column, ranking: Ranking) -> str:
    """The cells may have fewer seeds than the table, so its rows are taken with as many."""
    seeds, sign = ranking.manifest.grid_seeds, 1 if column.metric.higher_is_better else -1
    means = (Mean.of([each for each in own if each.seed < seeds]).value for own in column.rows)
    rows = [(sign * value, row.label) for row, value in zip(ranking.variants, means, strict=True) if value is not None]
    if not rows or not (scored := [cell for cell in cells if cell["value"] is not None]):
        return ""
    best, (value, label) = max(scored, key=lambda cell: sign * cell["value"]), max(rows)
    name, lead = ", ".join(filter(None, (best["x"], best["y"]))), sign * best["value"] - value
    if round(lead, column.metric.digits) <= 0:
        return f"The best cell, {name}, does not beat the table's best row, {label}."
    return (
        f"The best cell, {name}, beats the table's best row, {label}, by {printed(lead, column.metric)}. "
        "It was chosen on these very scenes, which flatters it."
    )


def _costs(ranking: Ranking) -> Iterator[dict[str, Any]]:
    """Against what was measured, or else against the parameters."""
    for group in (group for group in ranking.groups if group.region in (None, "outside")):
        metric, axes = ranking.summary.metrics(group)[0], dict[str, list]()
        for variant, mean in zip(ranking.variants, ranking.columns[group, metric].means, strict=True):
            cost = variant.costs.get(group.scale)
            counted = next((model.parameters for model in variant.models if model.scale == group.scale), None)
            figures = (
                {"Multiply-adds": cost.multiply_adds, "Seconds": cost.seconds} if cost else {"Parameters": counted}
            )
            for name, figure in figures.items():
                if figure and _finite(mean.value) is not None:
                    axes.setdefault(name, []).append({"label": variant.label, "x": figure, "y": mean.value})
        for name, points in axes.items():
            yield {"title": group.title, "x": name, "y": heading(ranking.summary.facts_of(metric)), "points": points}


def _samples(manifest: Manifest, folder: Path, pictures: dict[str, str]) -> Iterator[dict[str, Any]]:
    """As many as the limit allows, the worst cases last. Fills `pictures`."""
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


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
