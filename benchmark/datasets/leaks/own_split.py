"""Our own split goes by names, so it may part pictures that only their pixels show to be of one scene.

The scored pictures stay as they are, so that a run which trains nothing scores the same ones and reads no others.
"""

from collections.abc import Collection
from dataclasses import replace

from benchmark.datasets.dataset import Dataset, Source, Split
from benchmark.datasets.leaks.files import leaks_between
from benchmark.datasets.splits import UNOFFICIAL
from benchmark.store import Store
from zoomkit.errors import UserError


def without_leaks(dataset: Dataset, scored: Split, store: Store) -> Dataset:
    """Returns the dataset less the scenes that show what we ourselves chose to score."""
    if dataset.split_origin == UNOFFICIAL:
        dataset = _without_family_of(dataset, "test", ["train", "validation"], store)
    if scored == "validation" and all(candidate.split != "validation" for candidate in dataset.candidates):
        dataset = _without_family_of(dataset, "validation", ["train"], store)
    return dataset


def _without_family_of(dataset: Dataset, split: Split, others: Collection[Split], store: Store) -> Dataset:
    def by_digest(splits: Collection[Split]) -> list[tuple[str, Source]]:
        return [(store.digest(source.capture.target), source) for source in dataset.sources if source.split in splits]

    seen, scored = by_digest(others), dict(by_digest([split]))
    seen_files = {digest: source.capture.target for digest, source in seen}
    found = leaks_between(seen_files, {digest: source.capture.target for digest, source in scored.items()}, store)
    shown = {source.scene: scored[found[digest][0]].scene for digest, source in seen if digest in found}
    if not shown:
        return dataset
    kept = [source for source in dataset.sources if source.scene not in shown]
    if not any(source.split == "train" for source in kept):
        raise UserError(
            f"nothing of {dataset.name} is left to train on, since each picture shows the same scene as one in {split} "
            f"({min(shown)} as {shown[min(shown)]}): add other scenes."
        )
    reasons = {scene: f"shows the same as the {split} scene {other}" for scene, other in shown.items()}
    splits = {scene: own for scene, own in dataset.splits.items() if scene not in shown}
    return replace(dataset, sources=kept, splits=splits, problems=dataset.problems | reasons)
