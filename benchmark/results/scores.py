"""A run's scores as a DataFrame, with the columns of `scores.csv`."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd

from benchmark.results.manifest import Manifest, Model, Series, VariantInfo
from benchmark.scoring.sets import WHOLE_SET

COLUMNS = [
    *("dataset", "scale", "method", "variant", "seed", "train_data", "split"),
    *("protocol", "region", "scene", "image", "metric", "value"),
]


def score_frame(manifest: Manifest) -> pd.DataFrame:
    """Returns one row for each value. A missing value is NaN, and the manifest has its reason."""
    every, columns = (
        _with_one_line_for_a_set(manifest),
        [name for name in COLUMNS if name not in ("scene", "image", "value")],
    )
    shared = pd.DataFrame([vars(series) | {"split": manifest.split} for series in every], columns=columns)
    frame = shared.loc[shared.index.repeat([len(series.values) for series in every])].reset_index(drop=True)
    frame["scene"] = list(chain.from_iterable(series.scenes for series in every))
    frame["image"] = list(chain.from_iterable(series.images for series in every))
    frame["value"] = np.array(list(chain.from_iterable(series.values for series in every)), float)
    return frame[COLUMNS]


def _with_one_line_for_a_set(manifest: Manifest) -> list[Series]:
    lines: dict[object, Series] = {}
    for index, own in enumerate(manifest.scores):
        if not manifest.facts_of(own.metric).of_set:
            lines[index] = own
            continue
        place = own.dataset, own.scale, own.sensor if manifest.transfer else None, own.region
        value = own.set_scores[0].value if own.set_scores else None
        line = own.but(scenes=(WHOLE_SET,), images=(WHOLE_SET,), values=(value,))
        lines[place, own.method, own.variant, own.model, own.metric] = line
    return list(lines.values())


def curve_points(manifest: Manifest, row: VariantInfo) -> Iterator[tuple[Model, str, int, str, float]]:
    """Yields what the row's parts logged as they trained: the model, the part, the step, the name and the value."""
    for model in row.models:
        for part, key in model.parts.items():
            for point in manifest.parts[key].record.curve if key in manifest.parts else ():
                yield from ((model, part, int(point["step"]), name, point[name]) for name in point if name != "step")


def curve_frame(manifest: Manifest) -> pd.DataFrame:
    lines = [
        (row.method, row.variant, model.scale, model.seed, model.train_data, *logged)
        for row in manifest.variants
        for model, *logged in curve_points(manifest, row)
    ]
    columns = ["method", "variant", "scale", "seed", "train_data", "part", "step", "name", "value"]
    return pd.DataFrame(lines, columns=columns)
