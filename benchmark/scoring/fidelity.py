"""PSNR and SSIM of images (C, H, W) under an optional mask (H, W). No pixel outside the mask has any effect."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from benchmark.scoring.undefined import Undefined
from zoomkit.tiling import Box

WINDOW = 11
_GAUSSIAN = cv2.getGaussianKernel(WINDOW, 1.5, cv2.CV_32F)
_INSIDE = (slice(WINDOW // 2, -(WINDOW // 2)),) * 2
_TILE = 384


def psnr(target: np.ndarray, predictions: Sequence[np.ndarray], mask: np.ndarray | None, peak: float) -> list[float]:
    """From the mean squared error over all channels of the pixels that count."""
    return [decibels(error / peak**2) for error in _mean_squared_errors(target, predictions, mask)]


def pyiqa_psnr(
    target: np.ndarray, predictions: Sequence[np.ndarray], mask: np.ndarray | None, peak: float
) -> list[float]:
    """pyiqa adds 1e-8 to the error, so equal images score 80 dB."""
    return [decibels(error / peak**2 + 1e-8) for error in _mean_squared_errors(target, predictions, mask)]


def decibels(error: float) -> float:
    """Returns the PSNR for a mean squared error on a scale from 0 to 1."""
    return -10 * math.log10(error) if error else math.inf


def _mean_squared_errors(target: np.ndarray, predictions: Sequence[np.ndarray], mask: np.ndarray | None) -> list[float]:
    counted = None if mask is None else mask.astype(np.uint8)
    samples = len(target) * (target[0].size if mask is None else np.count_nonzero(mask))
    errors = (
        sum(cv2.norm(ours, theirs, cv2.NORM_L2SQR, counted) for ours, theirs in zip(prediction, target, strict=True))
        for prediction in predictions
    )
    return [error / samples for error in errors]


def pyiqa_ssim(
    target: np.ndarray, predictions: Sequence[np.ndarray], mask: np.ndarray | None, peak: float
) -> list[float]:
    """pyiqa rounds Y for SSIM, although not for PSNR, and counts a negative term of contrast and structure as 0."""
    return ssim(np.rint(target), [np.rint(prediction) for prediction in predictions], mask, peak, is_clamped=True)


def ssim(
    target: np.ndarray,
    predictions: Sequence[np.ndarray],
    mask: np.ndarray | None,
    peak: float,
    is_clamped: bool = False,
) -> list[float]:
    """Wang et al. (2004), averaged over channels and over the windows that lie wholly on pixels that count."""
    whole = None
    if mask is not None:
        whole = cv2.erode(mask.astype(np.uint8), np.ones((WINDOW, WINDOW), np.uint8))[_INSIDE].astype(bool)
    return _mean_ssim(target, predictions, whole, peak, is_clamped)


def kedusr_ssim(
    target: np.ndarray, predictions: Sequence[np.ndarray], mask: np.ndarray | None, peak: float
) -> list[float]:
    """KeDuSR's script cuts the smaller map of SSIM with the image's box, so a window counts by its top left pixel."""
    return _mean_ssim(target, predictions, None if mask is None else mask[: 1 - WINDOW, : 1 - WINDOW], peak, False)


def _mean_ssim(
    target: np.ndarray, predictions: Sequence[np.ndarray], chosen: np.ndarray | None, peak: float, is_clamped: bool
) -> list[float]:
    """`chosen` has a value for each window that lies in the image, and is None if all of them count."""
    height, width = (side - WINDOW + 1 for side in target.shape[1:])
    if min(height, width) < 1:
        raise Undefined(f"the image is smaller than SSIM's window of {WINDOW} pixels", "leave out ssim or the image.")
    whole = np.ones((height, width), bool) if chosen is None else chosen
    if not whole.any():
        raise Undefined(f"the mask holds no whole SSIM window of {WINDOW} pixels", "leave out ssim or widen the mask.")

    def sums(box: Box) -> np.ndarray:
        seen = Box(box.top, box.left, box.bottom + WINDOW - 1, box.right + WINDOW - 1).index
        counted = whole[box.index].astype(np.uint8)
        windows, totals = np.count_nonzero(counted), np.zeros(len(predictions))
        for channel, plane in enumerate(target[seen]):
            # Variances are differences of large numbers; about the tile's own level float32 is enough.
            level = cv2.mean(plane)[0]
            x = np.subtract(plane, level, dtype=np.float32)
            mean_x = gaussian_mean(x)
            for index, prediction in enumerate(predictions):
                y = np.subtract(prediction[channel][seen], level, dtype=np.float32)
                luminance, structure = ssim_terms(x, y, mean_x, level, peak)
                similarity = luminance * (np.maximum(structure, 0) if is_clamped else structure)
                totals[index] += windows * cv2.mean(similarity[_INSIDE], counted)[0]
        return totals

    with ThreadPoolExecutor(cv2.getNumThreads()) as threads:
        total = np.sum(list(threads.map(sums, Box(0, 0, height, width).split(_TILE))), axis=0)
    return (total / (len(target) * np.count_nonzero(whole))).tolist()


def gaussian_mean(plane: np.ndarray) -> np.ndarray:
    return cv2.sepFilter2D(plane, -1, _GAUSSIAN, _GAUSSIAN)


def ssim_terms(
    x: np.ndarray,
    y: np.ndarray,
    mean_x: np.ndarray,
    level: float,
    peak: float,
    local_mean: Callable[[np.ndarray], np.ndarray] = gaussian_mean,
    variance_factor: float = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the maps of luminance, and of contrast and structure, for two planes from which `level` was taken away.

    It is their Eq. 13 with each ratio as (2ab + c) / (2ab + c + (a - b)^2), which takes fewer passes over the image.
    """
    mean_y = local_mean(y)
    mean_gap = np.square(mean_x - mean_y)
    variance_gap = local_mean(np.square(x - y)) - mean_gap
    structure = local_mean(x * y) - mean_x * mean_y
    luminance = (mean_x + level) * (mean_y + level)
    first, second = (0.01 * peak) ** 2, (0.03 * peak) ** 2 / variance_factor
    for term, gap, constant in ((luminance, mean_gap, first), (structure, variance_gap, second)):
        term *= 2
        term += constant
        gap += term
        term /= gap
    return luminance, structure
