"""PSNR and SSIM of images (C, H, W) under an optional mask (H, W). No pixel outside the mask has any effect."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from zoomkit.errors import UserError
from zoomkit.tiling import Box

WINDOW = 11
_GAUSSIAN = cv2.getGaussianKernel(WINDOW, 1.5, cv2.CV_32F)
_INSIDE = (slice(WINDOW // 2, -(WINDOW // 2)),) * 2
_TILE = 384


def psnr(target: np.ndarray, predictions: Sequence[np.ndarray], mask: np.ndarray | None, peak: float) -> list[float]:
    """From the mean squared error over all channels of the pixels that count."""
    counted = None if mask is None else mask.astype(np.uint8)
    samples = len(target) * (target[0].size if mask is None else np.count_nonzero(mask))
    errors = (
        sum(cv2.norm(ours, theirs, cv2.NORM_L2SQR, counted) for ours, theirs in zip(prediction, target, strict=True))
        for prediction in predictions
    )
    return [10 * math.log10(peak**2 * samples / error) if error else math.inf for error in errors]


def ssim(target: np.ndarray, predictions: Sequence[np.ndarray], mask: np.ndarray | None, peak: float) -> list[float]:
    """Wang et al. (2004), averaged over channels and over the windows that lie wholly on pixels that count."""
    height, width = (side - WINDOW + 1 for side in target.shape[1:])
    if min(height, width) < 1:
        raise UserError(f"the image is smaller than SSIM's window of {WINDOW} pixels: leave out ssim or the image.")
    whole = np.ones((height, width), bool)
    if mask is not None:
        whole = cv2.erode(mask.astype(np.uint8), np.ones((WINDOW, WINDOW), np.uint8))[_INSIDE].astype(bool)
    if not whole.any():
        raise UserError(f"the mask holds no whole SSIM window of {WINDOW} pixels: leave out ssim or widen the mask.")
    totals = np.zeros(len(predictions))
    for box in Box(0, 0, height, width).split(_TILE):
        seen = Box(box.top, box.left, box.bottom + WINDOW - 1, box.right + WINDOW - 1).index
        counted = whole[box.index]
        for channel, plane in enumerate(target[seen]):
            # Variances are differences of large numbers; about the tile's own level float32 is enough.
            level = float(plane.mean()) / peak
            x = plane.astype(np.float32) / peak - level
            mean_x, square_x = _blur(x), _blur(x * x)
            for index, prediction in enumerate(predictions):
                y = prediction[channel][seen].astype(np.float32) / peak - level
                mean_y = _blur(y)
                covariance = _blur(x * y) - mean_x * mean_y
                variances = square_x + _blur(y * y) - mean_x**2 - mean_y**2
                light_x, light_y = mean_x + level, mean_y + level
                luminance = (2 * light_x * light_y + 0.01**2) / (light_x**2 + light_y**2 + 0.01**2)
                structure = (2 * covariance + 0.03**2) / (variances + 0.03**2)
                totals[index] += (luminance * structure).sum(where=counted, dtype=np.float64)
    return (totals / (len(target) * np.count_nonzero(whole))).tolist()


def _blur(plane: np.ndarray) -> np.ndarray:
    return cv2.sepFilter2D(plane, -1, _GAUSSIAN, _GAUSSIAN)[_INSIDE]
