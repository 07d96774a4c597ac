"""Dividing scenes among training, validation and test."""

import difflib
import hashlib
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import get_args

from benchmark.datasets.dataset import Split
from benchmark.yaml_files import read_yaml, validate
from zoomkit.errors import UserError
from zoomkit.settings import Settings

OFFICIAL = "official"  # The test pictures are a published set's, as their digests show.
GIVEN = "given"  # The folders lie as a published set's do, but nothing shows that they hold its files.
UNOFFICIAL = "unofficial"


class SplitFile(Settings):
    train: tuple[str, ...] = ()
    validation: tuple[str, ...] = ()
    test: tuple[str, ...] = ()


def assign_splits(
    given: Mapping[str, Split | None], origin: str, split_file: Path | None, is_for_training: bool = False
) -> tuple[dict[str, Split], str]:
    """Each scene's split and where that comes from: the user's file, else the folders, else a hash of the names.

    No test scenes are taken from data that `is_for_training`.
    """
    if split_file:
        splits, origin = _read_split_file(split_file, given), "user's"
    elif "test" in given.values():
        splits = {scene: split for scene, split in given.items() if split}
    elif is_for_training:
        splits = {scene: split or "train" for scene, split in given.items()}
    elif "validation" in given.values():
        raise UserError("the data has a validation folder but no test folder: add one, or rename it to test.")
    else:
        splits, origin = _split_by_name(given), UNOFFICIAL
    if "validation" not in splits.values():
        splits |= hold_out_validation(scene for scene, split in splits.items() if split == "train")
    return splits, origin


def _split_by_name(scenes: Iterable[str]) -> dict[str, Split]:
    ordered = shuffled(scenes)
    tested = max(round(len(ordered) / 5), 1)
    return {scene: "test" if index < tested else "train" for index, scene in enumerate(ordered)}


def _read_split_file(path: Path, scenes: Iterable[str]) -> dict[str, Split]:
    # As text, or YAML would take the scene 00134 for an octal number.
    written = {key: value or () for key, value in read_yaml(path, as_text=True).items()}
    listed = validate(SplitFile, written, str(path))
    known = {scene.casefold(): scene for scene in scenes}
    splits: dict[str, Split] = {}
    for split in get_args(Split):
        for name in getattr(listed, split):
            folded = unicodedata.normalize("NFC", name).strip().casefold()
            scene = known.get(folded) or known.get(folded.rpartition(".")[0])
            if scene is None:
                nearest = difflib.get_close_matches(name, known.values(), n=1, cutoff=0)[0]
                raise UserError(f"{path}: there is no scene '{name}'. The nearest is '{nearest}'; `inspect` lists all.")
            if splits.setdefault(scene, split) != split:
                raise UserError(f"{path}: '{name}' is in both {splits[scene]} and {split}. Keep it in one.")
    return splits


def hold_out_validation(scenes: Iterable[str]) -> dict[str, Split]:
    """A tenth of the training scenes, and at least one if there are two."""
    ordered = shuffled(scenes)
    held = max(round(len(ordered) / 10), 1) if len(ordered) > 1 else 0
    return {scene: "validation" if index < held else "train" for index, scene in enumerate(ordered)}


def shuffled(scenes: Iterable[str]) -> list[str]:
    return sorted(set(scenes), key=lambda scene: (hashlib.sha256(scene.casefold().encode()).digest(), scene))
