"""Leaving out of training the scenes that show what is scored.

The scored pictures stay as they are, so that a run which trains nothing scores the same ones and reads no others.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchmark.datasets.dataset import Dataset, Split
from benchmark.datasets.leaks.files import leaks_between
from benchmark.datasets.splits import UNOFFICIAL
from benchmark.store import Store
from zoomkit.errors import UserError

_SEEN_BEFORE: Mapping[Split, Collection[Split]] = {"test": ("train", "validation"), "validation": ("train",)}


class _Target(NamedTuple):
    dataset: int  # Its place in the list.
    scene: str
    file: Path
    digest: str


def without_own_leaks(dataset: Dataset, scored: Split, store: Store) -> Dataset:
    """Our own split goes by names, so it may part pictures that only their pixels show to be of one scene."""
    if dataset.split_origin == UNOFFICIAL:
        (dataset,) = _without_scenes_of([dataset], "test", store)
    if scored == "validation" and all(candidate.split != "validation" for candidate in dataset.candidates):
        (dataset,) = _without_scenes_of([dataset], "validation", store)
    return dataset


def without_leaks(datasets: Sequence[Dataset], scored: Split, store: Store) -> list[Dataset]:
    """Returns the datasets less the scenes that show a scored picture of any of them, whoever made their splits."""
    kept = _without_scenes_of(datasets, "test", store)
    return _without_scenes_of(kept, scored, store) if scored == "validation" else kept


def _without_scenes_of(datasets: Sequence[Dataset], split: Split, store: Store) -> list[Dataset]:
    seen = _targets(datasets, _SEEN_BEFORE[split], store)
    scored = _targets(datasets, [split], store)
    found = leaks_between({own.digest: own.file for own in seen}, {own.digest: own.file for own in scored}, store)
    if not (leaking := [own for own in seen if own.digest in found]):
        return list(datasets)
    by_digest = {own.digest: own for own in scored}
    shown = {(own.dataset, own.scene): by_digest[found[own.digest][0]] for own in leaking}
    kept = []
    for place, dataset in enumerate(datasets):
        gone = {scene: other.scene for (owner, scene), other in shown.items() if owner == place}
        if any(other.dataset == place for other in shown.values()):  # Its captions must say how training differed.
            count = "1 scene that shows" if len(shown) == 1 else f"{len(shown)} scenes that show"
            note = f"{count} a {split} picture left out of this run's training"
            dataset = replace(dataset, notes=[*dataset.notes, note])
        kept.append(_without(dataset, gone, split))
    if not any(source.split == "train" for dataset in kept for source in dataset.sources):
        first = leaking[0]
        raise UserError(
            f"nothing of {datasets[first.dataset].name} is left to train on, since each picture shows the same scene "
            f"as one in {split} ({first.scene} as {shown[first.dataset, first.scene].scene}): add other scenes."
        )
    return kept


def _targets(datasets: Sequence[Dataset], splits: Collection[Split], store: Store) -> list[_Target]:
    return [
        _Target(place, source.scene, source.capture.target, store.digest(source.capture.target))
        for place, dataset in enumerate(datasets)
        for source in dataset.sources
        if source.split in splits
    ]


def _without(dataset: Dataset, gone: Mapping[str, str], split: Split) -> Dataset:
    """`gone` has for each scene to be left out the scored one that it shows."""
    reasons = {scene: f"shows the same as the {split} scene {other}" for scene, other in gone.items()}
    return replace(
        dataset,
        sources=[source for source in dataset.sources if source.scene not in gone],
        splits={scene: own for scene, own in dataset.splits.items() if scene not in gone},
        problems=dataset.problems | reasons,
    )
