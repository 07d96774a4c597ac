"""A manifest's scores, gathered for each variant and each group of numbers that may be compared."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from math import fsum, inf

from benchmark.datasets.catalogue import LEADING_REGIONS, REGIONS
from benchmark.results.basis import Measured, SetScore
from benchmark.results.breakdown import in_natural_order, parts_of
from benchmark.results.manifest import Manifest, Series, VariantInfo


@dataclass(frozen=True)
class Mean:
    value: float | None
    reason: str = ""
    set_size: int | None = None  # For a score of a whole set, which is averaged only over models.

    @classmethod
    def of(cls, series: Sequence[Measured]) -> "Mean":
        """One missing image leaves no mean: a mean over fewer images would not be comparable."""
        if series and all(own.set_scores for own in series):
            return cls._of_sets(series)
        values = list(chain.from_iterable(own.values for own in series))
        if not values or None in values:
            return cls(None, next((own.reason for own in series if own.reason), "not run on this data"))
        return cls(fsum(values) / len(values))  # type: ignore[arg-type]

    @classmethod
    def _of_sets(cls, series: Sequence[Measured]) -> "Mean":
        models: dict[object, list[Measured]] = defaultdict(list)
        for own in series:
            models[own.model].append(own)
        scores = []
        for shown in models.values():
            members = SetScore.members_of(shown)
            scores += [score for score in shown[0].set_scores if score.members == members]
        if len(scores) < len(models):
            return cls(None, "a score of a whole set does not hold for a part of it")
        return cls(fsum(score.value for score in scores) / len(scores), set_size=scores[0].images)


@dataclass(frozen=True)
class Group:
    """The data of one column. Whether its numbers may be ranked together is for their `Basis` to say."""

    dataset: str
    scale: int
    sensor: str | None = None  # in a transfer, each sensor is tested apart
    region: str | None = None  # where the data has several
    shown_name: str = field(default="", compare=False)  # Of the dataset, if that differs.
    part: str | None = None  # In a breakdown, the camera or the value that its images share.

    @property
    def is_whole(self) -> bool:
        return self.region in (None, "all")

    @property
    def is_leading(self) -> bool:
        """Whether a summary speaks of it, which it does of only one region of a dataset."""
        return self.region is None or self.region in LEADING_REGIONS

    @property
    def data(self) -> str:
        return f"{': '.join(filter(None, (self.shown_name or self.dataset, self.sensor, self.part)))} ×{self.scale}"

    @property
    def title(self) -> str:
        return f"{self.data}, {self.region_title}" if self.region else self.data

    @property
    def region_title(self) -> str:
        return REGIONS[self.region].title if self.region else ""


def _infinite_images(scores: Sequence[Series]) -> dict[tuple[str, int], set[str]]:
    """One exact prediction, as of a black target, would make a row's mean infinite. If all are exact, that is shown."""
    infinite: dict[tuple[str, int], set[str]] = defaultdict(set)
    for series in scores:
        if inf in series.values:
            named = zip(series.images, series.values, strict=True)
            infinite[series.dataset, series.scale].update(image for image, value in named if value == inf)
    return {
        place: images
        for place, images in infinite.items()
        if any(not images.issuperset(series.images) for series in scores if (series.dataset, series.scale) == place)
    }


class Summary:
    def __init__(self, manifest: Manifest, side: bool = False, by: str = "") -> None:
        """A `side` table has only the scenes on which its own rows ran. `by` names what to break datasets down by."""
        self.manifest, self._datasets = manifest, {dataset.name: dataset for dataset in manifest.datasets}
        self.infinite = _infinite_images(manifest.scores)  # By dataset and scale. They are left out for every row.
        self._series: dict[tuple[str, str, Group, str], list[Series]] = defaultdict(list)
        self._seeds: dict[tuple[str, str], set[int]] = defaultdict(set)
        for series in manifest.scores:
            dataset = self._datasets[series.dataset]
            kept = series.only(dataset.side_scenes) if side and dataset.side_scenes else series
            if (left_out := self.infinite.get((series.dataset, series.scale))) and not series.set_scores:
                kept = kept.without(left_out)
            if kept.values:
                sensor = series.sensor if manifest.transfer else None
                region = series.region if len(dataset.regions) > 1 else None
                for part, own in parts_of(kept, manifest, by).items():
                    group = Group(series.dataset, series.scale, sensor, region, dataset.shown_name, part)
                    self._series[series.method, series.variant, group, series.metric].append(own)
                self._seeds[series.method, series.variant].add(series.seed)
        order = list(self._datasets)
        self.groups = sorted(
            {key[2] for key in self._series},
            key=lambda g: (
                order.index(g.dataset),
                in_natural_order(g.part),
                g.scale,
                g.sensor,
                list(REGIONS).index(g.region or "all"),
            ),
        )

    def metrics(self, group: Group) -> tuple[str, ...]:
        return self._datasets[group.dataset].metrics

    def names_of(self, group: Group) -> list[str]:
        """Returns the names by which a style may choose it."""
        names = group.part, group.sensor, self._datasets[group.dataset].bare_name, group.dataset
        return [name for name in names if name]

    def seeds(self, variant: VariantInfo) -> int | None:
        """Returns how many seeds its means are over, or None if no seed affects it."""
        seeds = self._seeds[variant.method, variant.variant]
        return len(seeds) if seeds and variant.depends_on_seed else None

    def series(self, variant: VariantInfo, group: Group, metric: str) -> list[Series]:
        return self._series.get((variant.method, variant.variant, group, metric), [])

    def ranked(self, variant: VariantInfo, group: Group, metric: str) -> list[Series]:
        """Returns what a table ranks. In a transfer, that is the models whose training read no pair of the sensor."""
        every = self.series(variant, group, metric)
        if not self.manifest.transfer:
            return every
        # A model whose training failed may have been one of those, so it counts, and leaves the row without a mean.
        unknown = [series for series in every if series.sensor_seen is None]
        unseen = [series for series in every if series.sensor_seen is False]
        unseen += [series for series in unknown if not series.has_values]
        if unseen or unknown:
            return unseen or unknown
        reason = "every model was trained on this sensor"
        return [series.but(values=(None,) * len(series.values), set_scores=(), reason=reason) for series in every[:1]]

    def mean(self, variant: VariantInfo, group: Group, metric: str) -> Mean:
        return Mean.of(self.series(variant, group, metric))

    def by_training(self, variant: VariantInfo, group: Group, metric: str) -> dict[str, Mean]:
        """Returns a mean for each of the variant's training sets, of which a transfer has several."""
        found: dict[str, list[Series]] = defaultdict(list)
        for series in self.series(variant, group, metric):
            found[series.train_data].append(series)
        return {training_set: Mean.of(own) for training_set, own in found.items()}
