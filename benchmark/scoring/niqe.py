"""NIQE (Mittal, Soundararajan and Bovik, 2013) on rounded BT.601 Y, by BasicSR's own function."""

import math
import warnings
from collections.abc import Sequence

import numpy as np

from benchmark.scoring.undefined import Undefined
from methods.basicsr.modules import import_basicsr

BLOCK = 96


def niqe(target: np.ndarray, predictions: Sequence[np.ndarray], mask: None, peak: float) -> list[float]:
    """For 8-bit RGB (3, H, W). What is left at the right and the bottom after whole blocks does not count."""
    rows, columns = (side // BLOCK for side in target.shape[1:])
    if rows * columns < 2:
        raise Undefined(f"NIQE needs two blocks of {BLOCK} pixels a side", "leave out the metric or the image.")
    return [_distance(prediction) for prediction in predictions]


def _distance(rgb: np.ndarray) -> float:
    calculate_niqe = import_basicsr().metrics.calculate_niqe
    try:
        with warnings.catch_warnings(action="ignore"):  # A flat block has NaN for features, and is left out.
            value = calculate_niqe(rgb[::-1].transpose(1, 2, 0), crop_border=0)
    except np.linalg.LinAlgError:  # Fewer than two blocks are left.
        value = math.nan
    if not math.isfinite(value):
        raise Undefined("NIQE is not defined for an image without structure", "leave one of them out.")
    return value
