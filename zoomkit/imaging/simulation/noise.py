"""Measuring a sensor's noise from an ordinary RAW picture."""

import numpy as np
import scipy  # It loads a submodule on first use, which keeps this out of every command's start.

_BLOCK = 16
_LEVELS, _LEAST_BLOCKS = 16, 12
_CALMEST = 0.2


def measure_noise(planes: np.ndarray) -> tuple[float, float] | None:
    """Shot variance and read deviation, from the calmest blocks at each brightness. None if too few are unclipped.

    A block is judged calm by its gradients, and measured by its diagonal differences. In noise those are independent,
    so the choice does not bias the measurement. Texture that is everywhere counts as noise.
    """
    height, width = (side // _BLOCK * _BLOCK for side in planes.shape[1:])
    blocks = planes[:, :height, :width].reshape(4, height // _BLOCK, _BLOCK, -1, _BLOCK).swapaxes(2, 3)
    blocks = blocks.reshape(-1, _BLOCK, _BLOCK)
    blocks = blocks[(blocks.min(axis=(1, 2)) > 0) & (blocks.max(axis=(1, 2)) < 0.95)]
    if len(blocks) < 3 * _LEAST_BLOCKS:
        return None
    a, b, c, d = (blocks[:, row::2, column::2] for row in (0, 1) for column in (0, 1))
    level, variance = blocks.mean(axis=(1, 2)), ((a - b - c + d) ** 2).mean(axis=(1, 2)) / 4
    gradients = ((a + b - c - d) ** 2 + (a - b + c - d) ** 2).mean(axis=(1, 2))
    points = []
    for alike in np.array_split(level.argsort(), min(_LEVELS, len(level) // _LEAST_BLOCKS)):
        calm = alike[(gradients[alike] / level[alike]).argsort()[: max(round(_CALMEST * len(alike)), 3)]]
        points.append((level[calm].mean(), variance[calm].mean()))
    levels, variances = np.array(points, float).T
    if not variances.all():
        return None
    # Each point's error is taken relative to it, or the bright ones would decide the read noise.
    (shot, read), _ = scipy.optimize.nnls(
        np.stack([levels, np.ones_like(levels)], axis=1) / variances[:, None], np.ones_like(levels)
    )
    return float(shot), float(read**0.5)
