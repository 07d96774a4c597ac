"""What the report says of each row and of each scene."""

import math
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from statistics import fmean
from typing import Any

import pandas as pd

from benchmark.config.values import flatten
from benchmark.reporting.describe import anchor, size, weights
from benchmark.reporting.ranking import Ranking
from benchmark.reporting.table import DASH, Cell, Table, heading, printed, rank
from benchmark.results.manifest import Manifest, VariantInfo
from benchmark.results.scores import curve_points
from benchmark.results.worst import WorstScene, scene_metric, worst_scenes
from benchmark.scoring.catalogue import MetricFacts

_MOST_CURVES, _CURVE_POINTS, _MOST_SCENES = 12, 100, 200
_FEWEST_TO_SMOOTH = 10


def cards(ranking: Ranking) -> Iterator[dict[str, Any]]:
    manifest, worst = ranking.manifest, defaultdict[str, list](list)
    for group in ranking.leading_groups:
        if metric := scene_metric(ranking.summary, group):
            for found in worst_scenes(ranking.summary, ranking.variants, group):
                place = {"dataset": group.dataset, "scale": group.scale, "scene": found.scene, "image": found.image}
                words = {"before": f"Worst scene on {group.title}: ", "after": f" ({_standing(found, metric)})."}
                worst[found.row].append(place | words)
    for variant in filter(attrgetter("tables"), manifest.variants):
        scales = list(manifest.scales)
        counted = size(variant, scales)
        yield {
            "anchor": anchor(manifest, variant),
            "name": variant.name,
            "label": variant.label,
            "training": f"Weights: {weights(manifest, variant, scales)}."
            + (f" Size: {counted}." if counted != DASH else ""),
            "departures": variant.departures,
            "settings": [f"{name}={value}" for name, value in flatten(variant.settings).items()],
            "worst": worst[variant.name],
            "curves": list(_curves(manifest, variant))[:_MOST_CURVES],
        }


def _standing(found: WorstScene, metric: MetricFacts) -> str:
    """The median of an even number of rows may need one more digit than they have."""
    own = f"{metric.heading} {printed(found.value, metric)}"
    if found.value == found.median:
        return f"{own}, level with the median of the rows"
    side = "ahead of" if (found.value > found.median) == metric.higher_is_better else "behind"
    gap = f"{abs(found.value - found.median):.{metric.digits + 1}f}".removesuffix("0").removesuffix(".")
    return f"{own}, {gap} {side} the median of the rows"


def _curves(manifest: Manifest, variant: VariantInfo) -> Iterator[dict[str, Any]]:
    """Yields for each part and scale its losses and its score, with a line for each seed or training sensor."""
    plots: dict[tuple[str, str], dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    shown = f"validation/{manifest.metrics[0]}", "validation/psnr"
    for model, part, step, name, value in curve_points(manifest, variant):
        is_score = manifest.has_facts(metric := name.removeprefix("validation/"))
        if name == "train/lr" or not math.isfinite(value) or (is_score and name not in shown):
            continue
        seed = f", seed {model.seed}" if manifest.seeds > 1 else ""
        sensor = f", {model.train_data.rpartition(': ')[2]}" if manifest.transfer else ""
        up = heading(manifest.facts_of(metric)) if is_score else "loss"
        plots[f"{part} ×{model.scale}", up][name + seed + sensor].append((step, value))
    for (title, up), lines in plots.items():
        yield {"title": title, "up": up, "lines": dict(_as_drawn(name, line) for name, line in lines.items())}


def _as_drawn(name: str, line: list[tuple[float, float]]) -> tuple[str, list[tuple[float, float]]]:
    """A training loss is of a few random crops, so that only its running mean shows a trend."""
    points = pd.DataFrame(line, columns=["step", "value"])
    if not name.startswith("validation/") and len(line) >= _FEWEST_TO_SMOOTH:
        window = max(len(line) // 10, 2) * 2 + 1
        name, points = f"{name} (smoothed)", points.rolling(window, center=True, min_periods=window // 2 + 1).mean()
    thinned = points[:: math.ceil(len(line) / _CURVE_POINTS)]
    return name, [(round(step), float(f"{value:.4g}")) for step, value in thinned.itertuples(index=False)]


def scene_tables(ranking: Ranking) -> Iterator[Table]:
    """Yields each row's first metric on every scene."""
    for group in ranking.leading_groups:
        metric = scene_metric(ranking.summary, group)
        if not (
            column := next((own for own in ranking.columns(group) if metric and own.metric.name == metric.name), None)
        ):
            continue
        values: dict[str, list[list[float]]] = defaultdict(lambda: [[] for _ in ranking.rows])
        for row, own in enumerate(column.rows):
            for series in own:
                for scene, value in zip(series.scenes, series.values, strict=True):
                    values[scene][row] += [] if value is None else [value]
        rows = []
        for scene in sorted(values)[:_MOST_SCENES]:
            means = [printed(fmean(found) if found else None, column.metric) for found in values[scene]]
            rows.append([Cell(scene), *rank(means, column.metric.higher_is_better)])
        text = "Each scene's mean over its images and seeds. The best in a line is bold, and the second underlined."
        if len(values) > _MOST_SCENES:
            text += f" These are the first {_MOST_SCENES} of {len(values):,}; scores.csv has all."
        name, labels = f"{group.title}: {heading(column.metric)}", [row.label for row in ranking.rows]
        yield Table(name, text, ["Scene"], [(heading(column.metric), labels)], rows).without_empty_columns()
