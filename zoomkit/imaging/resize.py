"""Bicubic resampling as MATLAB's `imresize` does it, for images and for Bayer planes."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import sparse

from zoomkit.imaging import bayer


def cubic(distance: np.ndarray) -> np.ndarray:
    """Keys' kernel with a = -0.5. OpenCV's and PyTorch's plain bicubic have a = -0.75."""
    x = np.abs(distance)
    return np.where(x <= 1, (1.5 * x - 2.5) * x * x + 1, np.where(x < 2, ((2.5 - 0.5 * x) * x - 4) * x + 2, 0))


def mirrored(indices: np.ndarray, length: int) -> np.ndarray:
    """Indices beyond an edge, reflected back with the edge sample repeated."""
    folded = indices % (2 * length)
    return np.minimum(folded, 2 * length - 1 - folded)


def resize(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resize (C, H, W), antialiased when reducing. Like MATLAB, round uint8 after each of the two passes."""
    for axis, length in ((1, height), (2, width)):
        resampled = _along(image, axis, _resizing(image.shape[axis], length).dot)
        image = (np.floor(resampled + 0.5).clip(0, 255) if image.dtype == np.uint8 else resampled).astype(image.dtype)
    return image


@lru_cache(16)  # Training reduces thousands of crops of one size.
def _resizing(before: int, after: int) -> sparse.csr_array:
    step = before / after
    return _matrix(before, (np.arange(after) + 0.5) * step - 0.5, step)


def reduce_bayer(planes: np.ndarray, scale: int) -> np.ndarray:
    """Reduce RGGB planes (4, h, w), each about its own phase."""
    reduced = []
    for plane, phase in zip(planes, bayer.phases("raw", scale), strict=True):
        for axis in (0, 1):
            plane = _resample(plane, axis, np.arange(plane.shape[axis] // scale) * scale + phase[axis], scale)
        reduced.append(plane)
    return np.stack(reduced).astype(planes.dtype)


def undo_enlargement(image: np.ndarray, scale: int) -> np.ndarray:
    """The small image (C, h, w) whose bicubic enlargement is nearest to (C, sh, sw). Reducing would blur it again."""
    from scipy.sparse.linalg import splu  # slow to import

    for axis in (1, 2):
        length = image.shape[axis]
        enlarge = _matrix(length // scale, (np.arange(length) + 0.5) / scale - 0.5, 1 / scale)
        solve = splu(sparse.csc_array(enlarge.T @ enlarge)).solve
        image = _along(image, axis, lambda lines: solve(enlarge.T @ lines))  # noqa: B023
    return image.astype(np.float32)


def _resample(array: np.ndarray, axis: int, positions: np.ndarray, step: float) -> np.ndarray:
    return _along(array, axis, _matrix(array.shape[axis], positions, step).dot)


def _matrix(length: int, positions: np.ndarray, step: float) -> sparse.csr_array:
    """Samples a line of this length at these positions, which lie `step` apart."""
    stretch = max(step, 1)
    reach = int(np.ceil(2 * stretch))
    taps = np.floor(positions).astype(int)[:, None] + np.arange(1 - reach, reach + 1)
    weights = cubic((taps - positions[:, None]) / stretch)
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(len(positions) + 1) * taps.shape[1]
    return sparse.csr_array((weights.ravel(), mirrored(taps, length).ravel(), starts), (len(positions), length))


def _along(array: np.ndarray, axis: int, operate: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    lines = np.moveaxis(array, axis, 0)
    return np.moveaxis(operate(lines.reshape(len(lines), -1)).reshape(-1, *lines.shape[1:]), 0, axis)
