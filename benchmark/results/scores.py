"""A run's scores as a DataFrame, with the columns of `scores.csv`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from benchmark.results.manifest import KernelManifest, Manifest, Model, Series, VariantInfo

COLUMNS = [
    *("dataset", "scale", "method", "variant", "seed", "train_data", "split"),
    *("protocol", "region", "scene", "image", "metric", "value"),
]


def score_frame(manifest: Manifest | KernelManifest) -> pd.DataFrame:
    """One row for each value. A missing value is NaN, and the manifest has its reason."""
    if isinstance(manifest, KernelManifest):
        return _frame(list(_kernel_series(manifest)), manifest.split, {})
    return _frame(manifest.scores, manifest.split, {dataset.name: dataset.protocol for dataset in manifest.datasets})


def _frame(series: Sequence[Series], split: str, protocols: Mapping[str, str]) -> pd.DataFrame:
    shared = pd.DataFrame(
        [vars(each) | {"split": split, "protocol": protocols.get(each.dataset, "")} for each in series],
        columns=[name for name in COLUMNS if name not in ("scene", "image", "value")],
    )
    frame = shared.loc[shared.index.repeat([len(each.values) for each in series])].reset_index(drop=True)
    frame["scene"] = list(chain.from_iterable(each.scenes for each in series))
    frame["image"] = list(chain.from_iterable(each.images for each in series))
    frame["value"] = np.array(list(chain.from_iterable(each.values for each in series)), float)
    return frame[COLUMNS]


def _kernel_series(study: KernelManifest) -> Iterator[Series]:
    for pair in study.pairs:
        for step, error in pair.errors.items():
            yield Series.model_construct(
                dataset=pair.dataset,
                scale=pair.scale,
                method="kernel",
                variant=step,
                seed=0,
                train_data="",
                region="centre",
                sensor="",
                metric="gaussian-error",
                protocol="",
                scenes=(pair.scene,),
                images=(pair.image,),
                values=(error,),
                coverages=(1,),
                records=(None,),
            )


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
