"""Means over images and seeds."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from benchmark.manifest import Manifest, ScoreEntry, VariantInfo


@dataclass(frozen=True)
class Mean:
    value: float | None
    reason: str = ""


@dataclass(frozen=True)
class Group:
    """Numbers that may be ranked together share a group and a metric."""

    dataset: str
    scale: int

    @property
    def title(self) -> str:
        return f"{self.dataset} ×{self.scale}"


class Summary:
    def __init__(self, manifest: Manifest) -> None:
        self._entries: dict[tuple[str, str, Group, str], list[ScoreEntry]] = defaultdict(list)
        self.images: dict[Group, dict[str, float | None]] = defaultdict(dict)  # each with its coverage
        for entry in manifest.scores:
            group = Group(entry.dataset, entry.scale)
            self._entries[entry.method, entry.variant, group, entry.metric].append(entry)
            self.images[group][entry.image] = entry.coverage or self.images[group].get(entry.image)
        every = (Group(dataset.name, scale) for dataset in manifest.datasets for scale in manifest.scales)
        self.groups = [group for group in every if group in self.images]

    def entries(self, variant: VariantInfo, group: Group, metric: str) -> list[ScoreEntry]:
        return self._entries[variant.method, variant.variant, group, metric]

    def mean(self, variant: VariantInfo, group: Group, metric: str) -> Mean:
        """One missing image leaves no mean: a mean over fewer images would not be comparable."""
        entries = self.entries(variant, group, metric)
        values = [entry.value for entry in entries if entry.value is not None]
        if not values or len(values) < len(entries):
            return Mean(None, next((entry.reason for entry in entries if entry.reason), "not run"))
        return Mean(fmean(values))
