"""NIQE (Mittal, Soundararajan and Bovik, 2013) on rounded BT.601 Y, with the model of natural images in basicsr."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from scipy import ndimage
from scipy.special import gamma

from benchmark.scoring.availability import parameters_of
from benchmark.scoring.undefined import Undefined
from zoomkit.imaging.resize import cubic

BLOCK = 96
_SHAPES = np.arange(200, 10_001) / 1000  # The shape of a generalised Gaussian is chosen from these.
_RATIOS = gamma(2 / _SHAPES) ** 2 / (gamma(1 / _SHAPES) * gamma(3 / _SHAPES))  # E[|x|]^2 / E[x^2], which rises.
_NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))


@cache
def _natural() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean (36,) and covariance (36, 36) of natural blocks' features, and the window (7, 7) that they had."""
    with np.load(parameters_of("niqe")) as saved:
        return saved["mu_pris_param"].ravel(), saved["cov_pris_param"], saved["gaussian_window"]


def niqe(target: np.ndarray, predictions: Sequence[np.ndarray], mask: None, peak: float) -> list[float]:
    """For 8-bit RGB (3, H, W). What is left at the right and the bottom after whole blocks does not count."""
    rows, columns = (side // BLOCK for side in target.shape[1:])
    if rows * columns < 2:
        raise Undefined(f"NIQE needs two blocks of {BLOCK} pixels a side", "leave out the metric or the image.")
    return [_distance(_luma(each[:, : rows * BLOCK, : columns * BLOCK])) for each in predictions]


def _luma(rgb: np.ndarray) -> np.ndarray:
    """Rounded Y (H, W), through float32 where BasicSR's is. Two ties rounded the other way can move NIQE by 0.02."""
    red, green, blue = (rgb.astype(np.float32) / 255).astype(np.float64)
    unit = ((24.966 * blue + 128.553 * green + 65.481 * red + 16) / 255).astype(np.float32)
    return (unit * 255).round()


def _distance(full: np.ndarray) -> float:
    """Their Eq. 10, for (H, W)."""
    mean, covariance, window = _natural()
    half = _halved(full / 255) * 255
    features = np.hstack([_features(full, window, BLOCK), _features(half, window, BLOCK // 2)])
    complete = features[~np.isnan(features).any(axis=1)]
    if len(complete) < 2:
        raise Undefined("NIQE is not defined for an image without structure", "leave one of them out.")
    gap = mean - np.nanmean(features, axis=0)
    return float(np.sqrt(gap @ np.linalg.pinv((covariance + np.cov(complete, rowvar=False)) / 2) @ gap))


def _halved(plane: np.ndarray) -> np.ndarray:
    """MATLAB's bicubic reduction, summed line by line in float32 as BasicSR's is.

    `zoomkit`'s resizer differs only in the last bit, but that alone moves NIQE by over 0.001 on some smooth images.
    """
    taps = torch.tensor(cubic((np.arange(8) - 3.5) / 2) / 2, dtype=torch.float32)
    padded = torch.tensor(np.ascontiguousarray(np.pad(plane, ((3, 3), (0, 0)), mode="symmetric")))
    rows = torch.stack([padded[top : top + 8].T.mv(taps) for top in range(0, plane.shape[0], 2)])
    padded = torch.tensor(np.pad(rows.numpy(), ((0, 0), (3, 3)), mode="symmetric"))
    return torch.stack([padded[:, left : left + 8].mv(taps) for left in range(0, plane.shape[1], 2)], dim=1).numpy()


def _features(plane: np.ndarray, window: np.ndarray, side: int) -> np.ndarray:
    """(blocks, 18). The plane stays in float32, as BasicSR's does: in flat areas rounding decides the signs."""
    local_mean, local_square = (ndimage.convolve(each, window, mode="nearest") for each in (plane, plane**2))
    normalised = (plane - local_mean) / (np.sqrt(np.abs(local_square - local_mean**2)) + 1)  # Eq. 1
    blocks = normalised.reshape(len(plane) // side, side, -1, side).swapaxes(1, 2).reshape(-1, side, side)
    shape, left, right = _fit(blocks)
    columns = [shape, (left + right) / 2]
    for shift in _NEIGHBOURS:
        shape, left, right = _fit(blocks * np.roll(blocks, shift, axis=(1, 2)))
        columns += [shape, (right - left) * gamma(2 / shape) / gamma(1 / shape), left, right]  # The mean is Eq. 8.
    return np.stack(columns, axis=1)


@np.errstate(invalid="ignore", divide="ignore")
def _fit(blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each block's asymmetric generalised Gaussian, by its moments: the shape, and the left and right scales.

    A side without samples has the scale NaN, and its block the first shape, as in BasicSR.
    """
    values = blocks.reshape(len(blocks), -1)
    squares = np.square(values, dtype=np.float64)
    left, right = (np.sqrt((squares * side).sum(axis=1) / side.sum(axis=1)) for side in (values < 0, values > 0))
    skew = left / right
    ratio = np.abs(values).mean(axis=1, dtype=np.float64) ** 2 / squares.mean(axis=1)
    ratio *= (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    shape = _SHAPES[np.searchsorted((_RATIOS[:-1] + _RATIOS[1:]) / 2, np.nan_to_num(ratio))]
    to_scale = np.sqrt(gamma(1 / shape) / gamma(3 / shape))
    return shape, left * to_scale, right * to_scale
