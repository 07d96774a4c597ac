"""The two kinds of luma that papers call Y. Each takes 8-bit RGB (3, H, W), and returns (1, H, W) unrounded."""

import numpy as np

_FULL_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)


def studio_luma(rgb: np.ndarray) -> np.ndarray:
    """BT.601 Y from 16 to 235, as MATLAB's `rgb2ycbcr` has it."""
    return (16 + (65.481 * rgb[0] + 128.553 * rgb[1] + 24.966 * rgb[2]) / 255)[None]


def full_luma(rgb: np.ndarray) -> np.ndarray:
    """BT.601 Y from 0 to 255, as in JPEG and YIQ.

    One colour in a thousand lies halfway between two levels, and the way that those round moves NIQE by up to 0.02.
    So this has the arithmetic of pyiqa on a GPU: float32, with each product and sum fused.
    """
    total = np.zeros(rgb.shape[1:], np.float32)
    for weight, plane in zip(_FULL_WEIGHTS, rgb * np.float32(1 / 255), strict=True):
        total = (np.multiply(plane, weight, dtype=float) + total).astype(np.float32)
    return (total * 255)[None]
