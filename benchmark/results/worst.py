"""Where each method does worst: against the other rows, or the hardest scene would be every method's worst."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import pandas as pd

from benchmark.results.manifest import VariantInfo
from benchmark.results.summary import Group, Summary
from benchmark.scoring.catalogue import MetricFacts


class WorstScene(NamedTuple):
    row: str
    scene: str
    value: float  # The mean over its images and seeds, rounded as a table prints it.
    median: float  # Of all rows' values on this scene.
    image: str  # The scene's worst.
    record: str  # The key of that image's score, for the first seed.


def scene_metric(summary: Summary, group: Group) -> MetricFacts | None:
    """Returns the first metric that scores each image, and not only a whole set."""
    every = map(summary.manifest.facts_of, summary.metrics(group))
    return next((metric for metric in every if not metric.of_set), None)


def worst_scenes(summary: Summary, variants: Sequence[VariantInfo], group: Group) -> list[WorstScene]:
    """Returns one for each row that has scores."""
    if not (metric := scene_metric(summary, group)):
        return []
    lines = [
        (variant.name, *line)
        for variant in variants
        for series in summary.ranked(variant, group, metric.name)
        for line in zip(series.scenes, series.images, series.records, series.values, strict=True)
        if line[-1] is not None
    ]
    if not lines:
        return []
    scores = pd.DataFrame(lines, columns=["row", "scene", "image", "record", "value"])
    by_scene = scores.groupby(["row", "scene"], sort=False, as_index=False)
    scenes = by_scene.agg(value=("value", lambda values: round(fmean(values), metric.digits)))
    by_image = scores.groupby(["row", "scene", "image"], sort=False, as_index=False)
    images = by_image.agg(value=("value", "mean"), record=("record", "first"))
    worst = _worst_first(scenes, "scene", metric).drop_duplicates("row")
    shown = _worst_first(images, "image", metric).drop_duplicates(["row", "scene"])
    found = worst.merge(shown[["row", "scene", "image", "record"]])[list(WorstScene._fields)]
    return [WorstScene(*line) for line in found.itertuples(index=False)]


def _worst_first(scores: pd.DataFrame, place: str, metric: MetricFacts) -> pd.DataFrame:
    """Sorts by the gap from the median of the rows at the same place."""
    median = scores.groupby(place)["value"].transform("median")
    compared = scores.assign(median=median, gap=(scores["value"] - median).fillna(0))
    return compared.sort_values(["gap", "value"], ascending=metric.higher_is_better, kind="stable")
