"""Dividing scenes among training, validation and test."""

import difflib
import hashlib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import get_args

import numpy as np

from benchmark.datasets.dataset import Split
from benchmark.yaml_files import read_yaml, validate
from zoomkit.errors import UserError
from zoomkit.settings import Settings

UNOFFICIAL = "unofficial"
_SKETCH_BITS = 256
_SAME_SCENE = 0.9


class SplitFile(Settings):
    train: tuple[str, ...] = ()
    validation: tuple[str, ...] = ()
    test: tuple[str, ...] = ()


def assign_splits(
    given: Mapping[str, Split | None], origin: str, split_file: Path | None
) -> tuple[dict[str, Split], str]:
    """Each scene's split and where that comes from: the user's file, else the folders, else a hash of the names."""
    if split_file:
        splits, origin = _read_split_file(split_file, given), "user's"
    elif "test" in given.values():
        splits = {scene: split for scene, split in given.items() if split}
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


def find_twins(first: Sequence[str], second: Sequence[str]) -> tuple[int, int] | None:
    """The places of a signature in each list that show the same picture, if there are such."""
    if not first or not second:
        return None
    likeness = _fine_structure(first) @ _fine_structure(second).T
    row, column = np.unravel_index(likeness.argmax(), likeness.shape)
    return (int(row), int(column)) if likeness[row, column] > _SAME_SCENE else None


def sketches(signatures: Sequence[str]) -> list[str]:
    """256 bits for each, from which a twin can be told but no picture drawn. They may travel with shared weights."""
    if not signatures:
        return []
    detail = _fine_structure(signatures)
    bits = np.frombuffer(hashlib.shake_128(b"sketch").digest(_SKETCH_BITS // 8 * detail.shape[1]), np.uint8)
    directions = np.unpackbits(bits).reshape(-1, _SKETCH_BITS) * 2.0 - 1
    return [row.tobytes().hex() for row in np.packbits(detail @ directions > 0, axis=1)]


def find_sketched(known: Sequence[str], signatures: Sequence[str]) -> int | None:
    """The place of a signature whose picture one of the `known` sketches shows, if there is one."""
    if not known or not signatures:
        return None
    first, second = (
        np.unpackbits(np.frombuffer(bytes.fromhex("".join(each)), np.uint8)).reshape(-1, _SKETCH_BITS) * np.float32(2)
        - 1
        for each in (known, sketches(signatures))
    )
    # The share of bits that differ estimates the angle between two pictures' structures.
    likeness = np.cos(np.pi * (1 - (first @ second.T).max(axis=0) / _SKETCH_BITS) / 2)
    likeness[~_fine_structure(signatures).any(axis=1)] = 0  # A flat picture is like no other.
    return int(likeness.argmax()) if likeness.max() > _SAME_SCENE else None


def _fine_structure(signatures: Sequence[str]) -> np.ndarray:
    """Unit vectors of mixed differences, to which a shared horizon or gradient adds nothing."""
    thumbnails = np.frombuffer(bytes.fromhex("".join(signatures)), np.uint8).reshape(-1, 32, 32)
    detail = np.diff(np.diff(thumbnails.astype(np.float32), axis=1), axis=2).reshape(len(signatures), -1)
    return detail / (np.linalg.norm(detail, axis=1, keepdims=True) + 1e-6)
