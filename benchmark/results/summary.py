"""A manifest's scores, gathered for each variant and each group of numbers that may be compared."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from math import fsum, inf

from benchmark.results.basis import Measured
from benchmark.results.manifest import Manifest, Series, VariantInfo

REGIONS = {"outside": "outside the overlap", "inside": "inside the overlap", "all": "whole image"}


@dataclass(frozen=True)
class Mean:
    value: float | None
    reason: str = ""

    @classmethod
    def of(cls, series: Sequence[Measured]) -> "Mean":
        """One missing image leaves no mean: a mean over fewer images would not be comparable."""
        values = list(chain.from_iterable(each.values for each in series))
        if not values or None in values:
            return cls(None, next((each.reason for each in series if each.reason), "not run on this data"))
        return cls(fsum(values) / len(values))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Group:
    """Numbers that may be ranked together share a group and a metric."""

    dataset: str
    scale: int
    sensor: str | None = None  # in a transfer, each sensor is tested apart
    region: str | None = None  # where the data has several
    shown_name: str = field(default="", compare=False)  # Of the dataset, if that differs.

    @property
    def data(self) -> str:
        return f"{self.shown_name or self.dataset}{f': {self.sensor}' if self.sensor else ''} ×{self.scale}"

    @property
    def title(self) -> str:
        return f"{self.data}, {REGIONS[self.region]}" if self.region else self.data


def _infinite_images(scores: Sequence[Series]) -> dict[tuple[str, int], set[str]]:
    """One exact prediction, as of a black target, would make a row's mean infinite. If all are exact, that is shown."""
    infinite: dict[tuple[str, int], set[str]] = defaultdict(set)
    for series in (series for series in scores if inf in series.values):
        named = zip(series.images, series.values, strict=True)
        infinite[series.dataset, series.scale].update(image for image, value in named if value == inf)
    return {
        place: images
        for place, images in infinite.items()
        if any(not images.issuperset(each.images) for each in scores if (each.dataset, each.scale) == place)
    }


class Summary:
    def __init__(self, manifest: Manifest, side: bool = False) -> None:
        """A `side` table has only the scenes on which its own rows ran."""
        datasets = {dataset.name: dataset for dataset in manifest.datasets}
        self._datasets, self._transfer = datasets, manifest.transfer
        self.facts_of = manifest.facts_of
        self._series: dict[tuple[str, str, Group, str], list[Series]] = defaultdict(list)
        self.infinite = _infinite_images(manifest.scores)  # By dataset and scale. They are left out for every row.
        for series in manifest.scores:
            dataset = datasets[series.dataset]
            sensor, region = (
                series.sensor if manifest.transfer else None,
                series.region if dataset.regions[1:] else None,
            )
            kept = series.only(dataset.side_scenes) if side and dataset.side_scenes else series
            if left_out := self.infinite.get((series.dataset, series.scale)):
                kept = kept.without(left_out)
            if kept.values:
                group = Group(series.dataset, series.scale, sensor, region, dataset.shown_name)
                self._series[series.method, series.variant, group, series.metric].append(kept)
        order = list(datasets)
        self.groups = sorted(
            {key[2] for key in self._series},
            key=lambda g: (order.index(g.dataset), g.scale, g.sensor, list(REGIONS).index(g.region or "all")),
        )

    def metrics(self, group: Group) -> tuple[str, ...]:
        return self._datasets[group.dataset].metrics

    def series(self, variant: VariantInfo, group: Group, metric: str) -> list[Series]:
        return self._series.get((variant.method, variant.variant, group, metric), [])

    def ranked(self, variant: VariantInfo, group: Group, metric: str) -> list[Series]:
        """What a table ranks. In a transfer, that is the models whose training read no pair of the sensor."""
        series = self.series(variant, group, metric)
        if not self._transfer:
            return series
        unseen = [each for each in series if each.sensor_seen is False or not (each.sensor_seen or any(each.values))]
        found = unseen or [each for each in series if each.sensor_seen is None]
        return found or [
            each.but(values=(None,), reason="every model was trained on this sensor") for each in series[:1]
        ]

    def mean(self, variant: VariantInfo, group: Group, metric: str) -> Mean:
        return Mean.of(self.series(variant, group, metric))

    def by_training(self, variant: VariantInfo, group: Group, metric: str) -> dict[str, Mean]:
        """A mean for each of the variant's training sets, of which a transfer has several."""
        series = self.series(variant, group, metric)
        training_sets = dict.fromkeys(each.train_data for each in series)
        return {
            training_set: Mean.of([each for each in series if each.train_data == training_set])
            for training_set in training_sets
        }
