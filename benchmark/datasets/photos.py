"""The built-in data: the corpus of photographs, with its fixed split."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast, get_args

from benchmark.datasets.dataset import Dataset, Source, Split
from benchmark.datasets.dual_lens.builders import DualLensFromStereo
from benchmark.datasets.simulated import Simulation, simulated_dataset
from benchmark.datasets.splits import shuffled

CORPUS = Path(__file__).with_name("corpus")
LAYOUT = "corpus"
_LARGEST_SIDE = 384


def corpus_files() -> dict[Split, dict[str, Path]]:
    """Each split's files, by scene. The split was fixed before anything was scored, and must never change."""
    files: dict[Split, dict[str, Path]] = {split: {} for split in get_args(Split)}
    with (CORPUS / "SOURCES.csv").open(encoding="utf-8", newline="") as listing:
        for row in csv.DictReader(listing):
            files[cast(Split, row["split"])][Path(row["file"]).stem] = CORPUS / row["file"]
    return files


def _chosen(most_scenes: int | None) -> tuple[dict[str, Path], dict[str, Split], list[str]]:
    """`most_scenes` limits the validation and test scenes, in an order that no score has decided."""
    files, splits, notes = dict[str, Path](), dict[str, Split](), list[str]()
    for split, named in corpus_files().items():
        kept = shuffled(named)[: None if split == "train" else most_scenes]
        files |= {scene: named[scene] for scene in kept}
        splits |= dict.fromkeys(kept, split)
        if len(kept) < len(named):
            notes.append(f"only {len(kept)} of its {len(named)} {split} scenes")
    return files, splits, notes


def photos(simulation: Simulation, scales: Sequence[int], most_scenes: int | None = None) -> Dataset:
    files, splits, notes = _chosen(most_scenes)
    if simulation.max_side and simulation.max_side >= _LARGEST_SIDE:  # It crops nothing, so no caption should say so.
        simulation = simulation.but(max_side=None)
    dataset = simulated_dataset("photos", files, splits, "fixed", simulation, scales)
    return replace(dataset, layout=LAYOUT, notes=dataset.notes + notes)


def views(scales: Sequence[int], most_scenes: int | None = None) -> Dataset:
    """The same photographs for dual-lens experiments, which simulate a second view of each."""
    files, splits, notes = _chosen(most_scenes)
    sources = [
        Source(scene, scene, "stereo", splits[scene], scale, (files[scene],), DualLensFromStereo())
        for scene in sorted(files)
        for scale in scales
    ]
    return Dataset("views", LAYOUT, "rgb", True, "fixed", sources, notes)
