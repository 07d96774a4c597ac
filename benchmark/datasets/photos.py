"""The built-in data: the corpus of photographs, with its fixed split."""

import csv
from pathlib import Path
from typing import cast, get_args

from benchmark.datasets.captures import Photograph
from benchmark.datasets.dataset import Candidate, Collection, Split
from benchmark.datasets.splits import shuffled

CORPUS = Path(__file__).with_name("corpus")
NAME, LAYOUT = "photos", "corpus"


def corpus_files() -> dict[Split, dict[str, Path]]:
    """Each split's files, by scene. The split was fixed before anything was scored, and must never change."""
    files: dict[Split, dict[str, Path]] = {split: {} for split in get_args(Split)}
    with (CORPUS / "SOURCES.csv").open(encoding="utf-8", newline="") as listing:
        for row in csv.DictReader(listing):
            files[cast(Split, row["split"])][Path(row["file"]).stem] = CORPUS / row["file"]
    return files


def photos(most_scenes: int | None = None) -> Collection:
    """`most_scenes` limits the validation and test scenes, in an order that no score has decided."""
    candidates, splits, notes = [], dict[str, Split](), []
    for split, named in corpus_files().items():
        kept = shuffled(named)[: None if split == "train" else most_scenes]
        candidates += [Candidate(scene, scene, "", Photograph(named[scene])) for scene in kept]
        splits |= dict.fromkeys(kept, split)
        if len(kept) < len(named):
            notes.append(f"only {len(kept)} of its {len(named)} {split} scenes")
    return Collection(
        name=NAME,
        layout=LAYOUT,
        domain="raw",
        simulated=True,
        candidates=sorted(candidates, key=lambda candidate: candidate.name),
        splits=splits,
        split_origin="fixed",
        notes=notes,
        largest_side=384,
    )
