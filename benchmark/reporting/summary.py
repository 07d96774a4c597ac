"""Means over images and seeds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from benchmark.manifest import Manifest, ScoreEntry, VariantInfo


@dataclass(frozen=True)
class Mean:
    value: float | None
    reason: str = ""

    @classmethod
    def of(cls, entries: Sequence[ScoreEntry]) -> "Mean":
        """One missing image leaves no mean: a mean over fewer images would not be comparable."""
        values = [entry.value for entry in entries if entry.value is not None]
        if not values or len(values) < len(entries):
            return cls(None, next((entry.reason for entry in entries if entry.reason), "not run on this data"))
        return cls(fmean(values))


@dataclass(frozen=True)
class Group:
    """Numbers that may be ranked together share a group and a metric."""

    dataset: str
    scale: int
    sensor: str | None = None  # in a transfer, each sensor is tested apart

    @property
    def title(self) -> str:
        return f"{self.dataset}{f': {self.sensor}' if self.sensor else ''} ×{self.scale}"


class Summary:
    def __init__(self, manifest: Manifest) -> None:
        self._entries: dict[tuple[str, str, Group, str], list[ScoreEntry]] = defaultdict(list)
        for entry in manifest.scores:
            group = Group(entry.dataset, entry.scale, entry.sensor if manifest.transfer else None)
            self._entries[entry.method, entry.variant, group, entry.metric].append(entry)
        order = [dataset.name for dataset in manifest.datasets]
        groups = {key[2] for key in self._entries}
        self.groups = sorted(groups, key=lambda group: (order.index(group.dataset), group.scale, group.sensor))

    def entries(self, variant: VariantInfo, group: Group, metric: str) -> list[ScoreEntry]:
        return self._entries.get((variant.method, variant.variant, group, metric), [])

    def mean(self, variant: VariantInfo, group: Group, metric: str) -> Mean:
        return Mean.of(self.entries(variant, group, metric))

    def by_training(self, variant: VariantInfo, group: Group, metric: str) -> dict[str, Mean]:
        """A mean for each of the variant's training sets, of which a transfer has several."""
        entries = self.entries(variant, group, metric)
        lessons = dict.fromkeys(entry.train_data for entry in entries)
        return {lesson: Mean.of([entry for entry in entries if entry.train_data == lesson]) for lesson in lessons}
