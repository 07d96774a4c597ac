"""What the report says of each row and of each scene."""

import math
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from benchmark.config.values import flatten
from benchmark.reporting.describe import anchor, size, weights
from benchmark.reporting.score_tables import Ranking
from benchmark.reporting.table import DASH, Cell, Table, heading, printed, rank
from benchmark.results.manifest import Manifest, VariantInfo
from benchmark.results.worst import worst_images

_MOST_CURVES, _CURVE_POINTS, _MOST_SCENES = 12, 100, 200


def cards(manifest: Manifest, rankings: list[Ranking]) -> Iterator[dict[str, Any]]:
    worst: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for ranking in rankings[:1]:
        for (group, name), cases in worst_images(ranking.summary, ranking.variants, 1).items():
            metric = ranking.summary.facts_of(ranking.summary.metrics(group)[0])
            for case in cases:
                behind = -case.gap if metric.higher_is_better else case.gap
                is_behind = round(behind, metric.digits) > 0
                gap = (
                    f"{printed(behind, metric)} behind the median row"
                    if is_behind
                    else "and never behind the median row"
                )
                after = f" ({metric.heading} {printed(case.value, metric)}, {gap})."
                place = {"dataset": group.dataset, "scale": group.scale, "image": case.image}
                worst[name].append(place | {"before": f"Worst scene on {group.title}: ", "after": after})
    for variant in (variant for variant in manifest.variants if variant.tables):
        scales = list(manifest.scales)
        counted = size(manifest, variant, scales)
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


def _curves(manifest: Manifest, variant: VariantInfo) -> Iterator[dict[str, Any]]:
    """For each part and scale, its losses and its score, with a line for each seed or training sensor."""
    plots: dict[tuple[str, str], dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    score = f"validation/{manifest.metrics[0]}"
    for model in variant.models:
        which = [f"seed {model.seed}"] * (manifest.seeds > 1) + [
            model.train_data.rpartition(": ")[2]
        ] * manifest.transfer
        for part, key in ((part, key) for part, key in model.parts.items() if key in manifest.parts):
            for point in manifest.parts[key].record.curve:
                for name in (name for name in point if name not in ("step", "train/lr") and math.isfinite(point[name])):
                    metric = name.removeprefix("validation/")
                    if manifest.has_facts(metric) and name not in (score, "validation/psnr"):
                        continue
                    up = heading(manifest.facts_of(metric)) if manifest.has_facts(metric) else "loss"
                    line = plots[f"{part} ×{model.scale}", up][", ".join((name, *which))]
                    line.append((point["step"], float(f"{point[name]:.4g}")))
    for (title, up), lines in plots.items():
        thinned = {name: each[:: math.ceil(len(each) / _CURVE_POINTS)] for name, each in lines.items()}
        yield {"title": title, "up": up, "lines": thinned}


def scene_tables(ranking: Ranking) -> Iterator[Table]:
    """Each row's first metric on every scene."""
    for group in (group for group in ranking.groups if group.region in (None, "outside")):
        column = ranking.columns[group, ranking.summary.metrics(group)[0]]
        values: dict[str, list[list[float]]] = defaultdict(lambda: [[] for _ in ranking.variants])
        for row, own in enumerate(column.rows):
            for scene, value in (each for series in own for each in zip(series.scenes, series.values, strict=False)):
                values[scene][row] += [] if value is None else [value]
        rows = [
            [
                Cell(scene),
                *rank(
                    [printed(fmean(each) if each else None, column.metric) for each in values[scene]],
                    column.metric.higher_is_better,
                ),
            ]
            for scene in sorted(values)[:_MOST_SCENES]
        ]
        text = "Each scene's mean over its images and seeds. The best in a line is bold, and the second underlined."
        if len(values) > _MOST_SCENES:
            text += f" These are the first {_MOST_SCENES} of {len(values):,}; scores.csv has all."
        name, labels = f"{group.title}: {heading(column.metric)}", [variant.label for variant in ranking.variants]
        yield Table(name, text, ["Scene"], [(heading(column.metric), labels)], rows).without_empty_columns()
