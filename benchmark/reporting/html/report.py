"""`report.html`: the tables, and the data from which its script draws plots and the viewer."""

import base64
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmark.reporting.captions import conditions
from benchmark.reporting.claims import no_verdict
from benchmark.reporting.differences import gaps_from
from benchmark.reporting.html.pages import render
from benchmark.reporting.score_tables import Ranking
from benchmark.reporting.table import heading, printed
from benchmark.reporting.views import Tables
from benchmark.results.manifest import Manifest
from benchmark.results.worst import worst_images
from benchmark.store import write_text

FILE = "report.html"
_PICTURE_BYTES = 18_000_000  # a third more once encoded
_MOST_CURVES, _CURVE_POINTS, _WORST = 200, 100, 3


def write_report(manifest: Manifest, tables: Tables, folder: Path) -> None:
    rankings, pictures = tables.rankings or [Ranking(manifest)], dict[str, str]()
    samples = list(_samples(manifest, folder, pictures))
    data = {
        "intervals": [] if manifest.sweep else [plot for ranking in tables.rankings for plot in _intervals(ranking)],
        "grids": list(_grids(rankings[0])),
        "costs": list(_costs(rankings[0])),
        "curves": list(_curves(manifest)),
        "worst": list(_worst(rankings[0])),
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
            points.append(
                {"x": f"{across} = {x}", "y": y, "value": _finite(value), "text": printed(value, column.metric)}
            )
        yield {
            "title": f"{group.title}: {heading(column.metric)}",
            "higher": column.metric.higher_is_better,
            "cells": points,
        }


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


def _curves(manifest: Manifest) -> Iterator[dict[str, Any]]:
    for part in [part for part in manifest.parts.values() if part.record.curve][:_MOST_CURVES]:
        lines: dict[str, list[tuple[float, float]]] = {}
        for point in part.record.curve:
            for name in (name for name in point if name not in ("step", "train/lr")):
                lines.setdefault(name, []).append((point["step"], float(f"{point[name]:.4g}")))
        thinned = {name: each[:: math.ceil(len(each) / _CURVE_POINTS)] for name, each in lines.items()}
        scores = [name for name in lines if manifest.has_facts(name.removeprefix("validation/"))]
        yield {"title": part.title, "lines": {name: each for name, each in thinned.items() if name not in scores}}
        if scores and len(lines[scores[0]]) > 1:  # A score has its own scale, and so its own plot.
            yield {"title": part.title, "lines": {scores[0]: thinned[scores[0]]}}


def _worst(ranking: Ranking) -> Iterator[dict[str, Any]]:
    for (group, variant), cases in worst_images(ranking.summary, ranking.variants, _WORST).items():
        metric = ranking.summary.facts_of(ranking.summary.metrics(group)[0])
        shown = [
            {"image": case.image, "text": f"{printed(case.value, metric)} ({case.gap:+z.{metric.digits}f})"}
            for case in cases
        ]
        if cases:
            place = {"group": f"{group.title}: {heading(metric)}", "dataset": group.dataset, "scale": group.scale}
            yield place | {"variant": variant, "cases": shown}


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
