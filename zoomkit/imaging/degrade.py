"""The image-specific degradations of the ZeDuSR supplement (section 2.2), with centred kernels."""

from typing import Literal

import cv2
import numpy as np

from zoomkit.imaging.picture import quantise, to_unit

Degradation = Literal["isotropic", "anisotropic", "jpeg"]
_QUALITY = 75


def degrade(
    image: np.ndarray, scale: int, kind: Degradation, variance: float | None, rng: np.random.Generator
) -> np.ndarray:
    """RGB (3, sh, sw) to 8-bit values (3, h, w). The supplement's axis lengths are variances, in target pixels."""
    if kind == "anisotropic":
        first, second = rng.uniform(0.6, 5, 2)
        kernel = gaussian(11 if scale == 2 else 31, scale, first, second, rng.uniform(-np.pi, np.pi))
    else:
        drawn = rng.uniform(0.2, scale)  # even if unused, so that what is drawn next does not depend on it
        kernel = gaussian(21, scale, variance or drawn, variance or drawn, 0)
    anchor = ((len(kernel) - scale) // 2,) * 2
    blurred = [cv2.filter2D(plane, -1, kernel, anchor=anchor, borderType=cv2.BORDER_REFLECT) for plane in image]
    low = quantise(np.stack(blurred)[:, ::scale, ::scale], np.uint8)
    if kind == "jpeg":
        encoded = cv2.imencode(".jpg", cv2.merge(list(low[::-1])), [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1]
        low = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR)).transpose(2, 0, 1)[::-1]
    return to_unit(np.ascontiguousarray(low))


def gaussian(size: int, scale: int, first: float, second: float, angle: float) -> np.ndarray:
    """From the variances along two axes. At an even scale it has one more tap, to be centred on a block of pixels."""
    size += (size - scale) % 2
    y, x = np.indices((size, size)) - (size - 1) / 2
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    exponent = along**2 / first + across**2 / second
    kernel = np.exp((exponent.min() - exponent) / 2)
    return (kernel / kernel.sum()).astype(np.float32)
