"""Prepared pairs of formats 1 and 2."""

from pathlib import Path
from typing import Any

import numpy as np

from zoomkit.imaging.landmarks import landmarks
from zoomkit.imaging.picture import Picture, Sensor, to_unit


def arrays_of_pair(values: dict[str, Any], folder: Path) -> dict[str, np.ndarray]:
    """The arrays of a usable pair of format 1, which had a file for each and its signature in the record."""
    files = (folder / f"{name}.npy" for name in ("input", "target", "tele", "confidence"))
    arrays = {file.stem: np.load(file) for file in files if file.exists()}
    arrays["signature"] = np.frombuffer(bytes.fromhex(values["signature"]), np.uint8).reshape(32, 32)
    sensor = Sensor.model_validate(values["sensor"]) if values["sensor"] else None
    arrays["landmarks"] = landmarks(Picture(to_unit(arrays.get("target", arrays["input"])), sensor)).view(np.uint64)
    return arrays


def upgrade_pair(values: dict[str, Any]) -> dict[str, Any]:
    values.pop("signature", None)
    return values
