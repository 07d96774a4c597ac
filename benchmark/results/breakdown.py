"""A dataset's scores in parts: by camera, by scene, or by a column of its list of pairs."""

import re

from benchmark.datasets.layouts.columns import column_name
from benchmark.datasets.layouts.matching import BICUBIC
from benchmark.results.manifest import DatasetInfo, Manifest, Series
from zoomkit.imaging.metadata import UNKNOWN

NOT_STATED = "not stated"


def parts_of(series: Series, manifest: Manifest, by: str) -> dict[str | None, Series]:
    """Returns the series by each part's name. It stays whole, under None, if its dataset has no such parts."""
    if not by or not (names := _part_of_each_image(series, manifest, column_name(by))):
        return {None: series}
    return {part: series.where([name == part for name in names]) for part in dict.fromkeys(names)}


def _part_of_each_image(series: Series, manifest: Manifest, column: str) -> list[str]:
    if column == "scene":
        return list(series.scenes)
    dataset = manifest.dataset(series.dataset)
    if column == "sensor":
        if manifest.transfer or not _names_cameras(manifest, dataset):
            return []
        return [NOT_STATED if series.sensor == UNKNOWN else series.sensor] * len(series.images)
    if column not in dataset.columns:
        return []
    values = dataset.columns[column].get(series.scale, {})
    named = zip(series.images, series.whole_images, strict=True)
    return [values.get(image) or values.get(whole, NOT_STATED) for image, whole in named]


def _names_cameras(manifest: Manifest, dataset: DatasetInfo) -> bool:
    """Inputs that a program made of their targets have that program for a sensor."""
    if dataset.degradation or BICUBIC in dataset.notes:
        return False
    return any(series.sensor != UNKNOWN for series in manifest.scores if series.dataset == dataset.name)


def in_natural_order(part: str | None) -> tuple[bool, list[str | float], str]:
    """Returns a key that puts ISO 800 before ISO 1600, and the images without a value last."""
    pieces = re.split(r"(\d+(?:\.\d+)?)", (part or "").casefold())
    return part == NOT_STATED, [float(text) if n % 2 else text for n, text in enumerate(pieces)], part or ""
