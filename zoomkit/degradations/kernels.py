"""Blur kernels. Each is square with an odd side, and sums to 1."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.special import j1

from zoomkit.errors import UserError

_LEAST_SIGMA = 1e-3  # Any narrower kernel is a single tap too.


def gaussian(side: int, sigma_x: float, sigma_y: float, angle: float = 0, beta: float = 1) -> np.ndarray:
    """With another `beta` it is the generalised Gaussian."""
    return _normalised(np.exp(-0.5 * _squared_distances(side, sigma_x, sigma_y, angle) ** beta))


def plateau(side: int, sigma_x: float, sigma_y: float, angle: float, beta: float) -> np.ndarray:
    return _normalised(1 / (1 + _squared_distances(side, sigma_x, sigma_y, angle) ** beta))


def sinc(side: int, cutoff: float) -> np.ndarray:
    """The ideal round low-pass filter, J1(cutoff * r) / r. The cut-off is in radians a pixel."""
    radii = np.sqrt(_squared_distances(side, 1, 1, 0)).clip(1e-9)
    return _normalised(j1(cutoff * radii) / radii)


def _squared_distances(side: int, sigma_x: float, sigma_y: float, angle: float) -> np.ndarray:
    """From the middle, in deviations along two turned axes."""
    y, x = np.indices((side, side)) - side // 2
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    return (along / max(sigma_x, _LEAST_SIGMA)) ** 2 + (across / max(sigma_y, _LEAST_SIGMA)) ** 2


def _normalised(kernel: np.ndarray) -> np.ndarray:
    return kernel / kernel.sum()


@lru_cache(4)
def read_kernels(path: Path, digest: str) -> list[np.ndarray]:
    """From a .mat file's cell array `kernels`, or a .npy file of (N, side, side). The digest tells an edited file."""
    try:
        stored = np.load(path) if path.suffix.lower() == ".npy" else loadmat(path)["kernels"].ravel()
        kernels = [np.asarray(kernel, float) for kernel in stored]
    except Exception as error:  # SciPy raises many kinds for a damaged file.
        raise UserError(f"{path} is no .npy array, nor a .mat file with `kernels`: correct it.") from error
    for kernel in kernels:
        is_odd_square = kernel.ndim == 2 and kernel.shape[0] == kernel.shape[1] and len(kernel) % 2
        if not is_odd_square or not 0 < kernel.sum() < np.inf:
            raise UserError(f"{path} must hold square kernels with an odd side and a sum above 0: correct it.")
    return [_normalised(kernel) for kernel in kernels]
