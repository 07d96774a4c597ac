"""NIQE (Mittal, Soundararajan and Bovik, 2013), in BasicSR's variant and in pyiqa's.

Where an image is flat, rounding decides the sign of a coefficient, and so the score. Each variant therefore rounds as
its original does.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.special import gamma

from benchmark.scoring.availability import parameters_of
from benchmark.scoring.luma import full_luma
from benchmark.scoring.undefined import Undefined
from zoomkit.imaging.resize import resize

BLOCK = 96
_LINE = cv2.getGaussianKernel(7, 7 / 6)
_WINDOW = _LINE @ _LINE.T
_NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))
# The shapes that a generalised Gaussian may have, and E[|x|]^2 / E[x^2] for each. That ratio rises with the shape.
_SHAPES = np.arange(200, 10_001) / 1000
_RATIOS = gamma(2 / _SHAPES) ** 2 / (gamma(1 / _SHAPES) * gamma(3 / _SHAPES))
_BETWEEN_RATIOS = (_RATIOS[1:] + _RATIOS[:-1]) / 2


@dataclass(frozen=True)
class _Niqe:
    luma: Callable[[np.ndarray], np.ndarray]
    local_mean: Callable[[np.ndarray], np.ndarray]
    precision: type[np.floating]

    def __call__(self, target: np.ndarray, predictions: Sequence[np.ndarray], mask: None, peak: float) -> list[float]:
        """For 8-bit RGB (3, H, W). What is left at the right and the bottom after whole blocks does not count."""
        rows, columns = (side // BLOCK for side in target.shape[1:])
        if rows * columns < 2:
            raise Undefined(f"NIQE needs two blocks of {BLOCK} pixels a side", "leave out the metric or the image.")
        return [_distance(self._features(rgb[:, : rows * BLOCK, : columns * BLOCK])) for rgb in predictions]

    def _features(self, rgb: np.ndarray) -> np.ndarray:
        """Returns (blocks, 36): 18 at full size, and 18 at half."""
        full = np.rint(self.luma(rgb)).astype(self.precision)
        half = resize((full / 255).astype(np.float32), full.shape[1] // 2, full.shape[2] // 2)
        features = []
        for plane, side in ((full[0], BLOCK), (half[0].astype(self.precision, order="C") * 255, BLOCK // 2)):
            mean = self.local_mean(plane)
            deviation = np.sqrt(np.abs(self.local_mean(plane * plane) - mean * mean))
            coefficients = ((plane - mean) / (deviation + 1)).astype(np.float32)  # Their Eq. 1.
            blocks = coefficients.reshape(len(plane) // side, side, -1, side).swapaxes(1, 2)
            features += _block_features(blocks.reshape(-1, side, side))
        return np.stack(features, axis=1)


def _block_features(blocks: np.ndarray) -> list[np.ndarray]:
    """Of the coefficients (blocks, side, side), and of their products with each of four neighbours."""
    shape, left, right = _fit(blocks)
    features = [shape, (left + right) / 2]
    for shift in _NEIGHBOURS:
        shape, left, right = _fit(blocks * np.roll(blocks, shift, axis=(1, 2)))
        features += [shape, (right - left) * gamma(2 / shape) / gamma(1 / shape), left, right]  # The mean is Eq. 8.
    return features


@np.errstate(invalid="ignore", divide="ignore")  # A flat block has NaN for its scales.
def _fit(blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns each block's asymmetric generalised Gaussian (Eq. 7), by its moments: the shape and the two scales."""
    samples = blocks.reshape(len(blocks), -1)
    sides = np.maximum(-samples, 0), np.maximum(samples, 0)
    squares = [np.square(side).sum(axis=1).astype(float) for side in sides]
    counts = [np.count_nonzero(side, axis=1) for side in sides]
    left, right = np.sqrt(np.divide(squares, counts))
    skew = left / right
    ratio = np.abs(samples).sum(axis=1).astype(float) ** 2 / (sum(squares) * samples.shape[1])
    ratio *= (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    # A block without a ratio gets the first shape, as in the authors' code.
    shape = _SHAPES[np.searchsorted(_BETWEEN_RATIOS, np.nan_to_num(ratio))]
    spread = np.sqrt(gamma(1 / shape) / gamma(3 / shape))
    return shape, left * spread, right * spread


def _distance(features: np.ndarray) -> float:
    """Their Eq. 10, between the image's Gaussian and that of pristine images."""
    whole = features[np.isfinite(features).all(axis=1)]
    if len(whole) < 2:
        raise Undefined("NIQE is not defined for an image without structure", "leave one of them out.")
    mean, covariance = _pristine()
    gap = mean - np.nanmean(features, axis=0)
    return float(np.sqrt(gap @ np.linalg.pinv((covariance + np.cov(whole, rowvar=False)) / 2) @ gap))


@cache
def _pristine() -> tuple[np.ndarray, np.ndarray]:
    with np.load(parameters_of("niqe")) as saved:
        return saved["mu_pris_param"].ravel(), saved["cov_pris_param"]


def _basicsrs_luma(rgb: np.ndarray) -> np.ndarray:
    """It is Y from 16 to 235 by way of float32, which decides how a value halfway between two levels rounds."""
    red, green, blue = (rgb / np.float32(255)).astype(float)
    return ((24.966 * blue + 128.553 * green + 65.481 * red + 16) / 255).astype(np.float32)[None] * 255


def _mean_rounded_to_float32(plane: np.ndarray) -> np.ndarray:
    return cv2.sepFilter2D(plane.astype(float), -1, _LINE, _LINE, borderType=cv2.BORDER_REPLICATE).astype(np.float32)


def _mean_under_a_float32_window(plane: np.ndarray) -> np.ndarray:
    return cv2.filter2D(plane, -1, _WINDOW.astype(np.float32).astype(float), borderType=cv2.BORDER_REPLICATE)


niqe = _Niqe(_basicsrs_luma, _mean_rounded_to_float32, np.float32)
pyiqa_niqe = _Niqe(full_luma, _mean_under_a_float32_window, np.float64)
