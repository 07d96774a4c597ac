"""Where each method does worst: against the other rows, or the hardest image would be every method's worst."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from benchmark.results.manifest import VariantInfo
from benchmark.results.summary import Group, Summary


class WorstImage(NamedTuple):
    row: str
    image: str
    value: float
    record: str  # The key of its score.
    gap: float  # From the median of all rows on this image.


def worst_images(summary: Summary, variants: Sequence[VariantInfo], group: Group) -> list[WorstImage]:
    """Returns one for each row, on the first metric and seed."""
    metric = summary.manifest.facts_of(summary.metrics(group)[0])
    rows = [
        (variant.name, image, value, record)
        for variant in variants
        for series in summary.ranked(variant, group, metric.name)
        for image, value, record in zip(series.images, series.values, series.records, strict=True)
        if value is not None
    ]
    scores = pd.DataFrame(rows, columns=["row", "image", "value", "record"]).drop_duplicates(["row", "image"])
    scores = scores.astype({"value": float})
    scores["gap"] = (scores["value"] - scores.groupby("image")["value"].transform("median")).fillna(0)
    ordered = scores.sort_values(["gap", "value"], ascending=metric.higher_is_better, kind="stable")
    return [WorstImage(*found) for found in ordered.drop_duplicates("row").itertuples(index=False)]
