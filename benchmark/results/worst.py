"""Where each method does worst: against the other rows, or the hardest image would be every method's worst."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import pandas as pd

from benchmark.results.manifest import VariantInfo
from benchmark.results.summary import Group, Summary


@dataclass(frozen=True)
class WorstImage:
    image: str
    value: float
    gap: float  # From the median of all rows on this image.
    record: str | None  # The key of its score.


def worst_images(
    summary: Summary, variants: Sequence[VariantInfo], count: int
) -> dict[tuple[Group, str], list[WorstImage]]:
    """Returns them by leading group and variant name, on the first metric and seed."""
    found: dict[tuple[Group, str], list[WorstImage]] = {}
    for group in filter(attrgetter("is_leading"), summary.groups):
        metric = summary.metrics(group)[0]
        rows = [
            (variant.name, image, value, record)
            for variant in variants
            for series in summary.ranked(variant, group, metric)
            for image, value, record in zip(series.images, series.values, series.records, strict=True)
            if value is not None
        ]
        scores = pd.DataFrame(rows, columns=["row", "image", "value", "record"]).drop_duplicates(["row", "image"])
        scores = scores.astype({"value": float})
        scores["gap"] = (scores["value"] - scores.groupby("image")["value"].transform("median")).fillna(0)
        ordered = scores.sort_values(
            ["gap", "value"], ascending=summary.manifest.facts_of(metric).higher_is_better, kind="stable"
        )
        found |= {(group, variant.name): list[WorstImage]() for variant in variants}
        for row, image, value, record, gap in ordered.groupby("row").head(count).itertuples(index=False):
            found[group, row].append(WorstImage(image, value, gap, record))
    return found
