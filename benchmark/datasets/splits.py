"""Dividing scenes among training, validation and test."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from benchmark.datasets.dataset import Split

UNOFFICIAL = "unofficial"
_SAME_SCENE = 0.97


def split_by_scene(scenes: Iterable[str]) -> dict[str, Split]:
    """A fifth for test, and a tenth of the rest for validation. It depends on the names alone."""
    ordered = _shuffled(scenes)
    tested = max(round(len(ordered) / 5), 1)
    splits: dict[str, Split] = dict.fromkeys(ordered[:tested], "test")
    return splits | hold_out_validation(ordered[tested:])


def hold_out_validation(scenes: Iterable[str]) -> dict[str, Split]:
    ordered = _shuffled(scenes)
    held = max(round(len(ordered) / 10), 1) if len(ordered) > 1 else 0
    return {scene: "validation" if index < held else "train" for index, scene in enumerate(ordered)}


def _shuffled(scenes: Iterable[str]) -> list[str]:
    return sorted(set(scenes), key=lambda scene: (hashlib.sha256(scene.casefold().encode()).digest(), scene))


def find_twins(first: Sequence[str], second: Sequence[str]) -> tuple[int, int] | None:
    """The places of a signature in each list that show the same picture, if there are such."""
    if not first or not second:
        return None
    likeness = _fine_structure(first) @ _fine_structure(second).T
    row, column = np.unravel_index(likeness.argmax(), likeness.shape)
    return (int(row), int(column)) if likeness[row, column] > _SAME_SCENE else None


def _fine_structure(signatures: Sequence[str]) -> np.ndarray:
    """Unit vectors of mixed differences, to which a shared horizon or gradient adds nothing."""
    thumbnails = np.frombuffer(bytes.fromhex("".join(signatures)), np.uint8).reshape(-1, 32, 32)
    detail = np.diff(np.diff(thumbnails.astype(np.float32), axis=1), axis=2).reshape(len(signatures), -1)
    return detail / (np.linalg.norm(detail, axis=1, keepdims=True) + 1e-6)
