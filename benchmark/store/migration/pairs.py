"""Prepared pairs of formats 1 and 2."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.store.seals import Seal


def arrays_of_pair(values: dict[str, Any], folder: Path) -> dict[str, np.ndarray]:
    """The arrays of a usable pair of format 1, which had a file for each and its signature in the record."""
    promised = {
        "input": True,
        "target": values["has_target"],
        "tele": values["overlap"],
        "confidence": values["judged"],
    }
    arrays = {name: np.load(folder / f"{name}.npy") for name, is_there in promised.items() if is_there}
    arrays["signature"] = np.frombuffer(bytes.fromhex(values["signature"]), np.uint8).reshape(32, 32)
    return arrays


def upgrade_pair(values: dict[str, Any], file: Path) -> dict[str, Any]:
    """Which arrays a pair has is now told by their offsets alone, and its one view has a name."""
    box, margin = values.pop("overlap", None), values.pop("parallax", 0)
    for name in ("signature", "judged", "has_target"):
        values.pop(name, None)
    return sealed(values, file) | {"views": {"tele": {"box": box, "margin": margin}} if box else {}}


def sealed(values: dict[str, Any], file: Path) -> dict[str, Any]:
    """Gives the record of a pair or a prediction a seal in place of a size, unless its file is gone or damaged."""
    size = values.pop("stored_bytes", 0)
    is_whole = file.is_file() and file.stat().st_size == size
    if is_whole and "sha256" in values:  # Only a prediction's record had a digest, which is of its pixels in 16 bits.
        is_whole = _pixels_digest(file) == values["sha256"]
    return values | {"seal": Seal.of(file).model_dump() if is_whole else None}


def _pixels_digest(file: Path) -> str:
    try:
        pixels = np.load(file)
    except ValueError:
        return ""
    return hashlib.sha256(pixels.astype(np.uint16) * 257 if pixels.dtype == np.uint8 else pixels).hexdigest()
