"""Points by which a picture is known in a crop of it, also once that is compressed or its tones are changed."""

import cv2
import numpy as np

from zoomkit.imaging.picture import Picture

LANDMARK = np.dtype([("code", "<u4"), ("y", "<u2"), ("x", "<u2")])
REACH = 16  # No landmark lies nearer to the edge.
_MOST = 6000
_STEP = 3  # Between the 8 x 8 samples around a landmark.
_LEAST_CONTRAST = 0.004


def _projections() -> np.ndarray:
    """(64, 32): the lowest cosines that are odd along an axis. Their signs are even odds at the middle of a blob."""
    waves = np.cos(np.pi * np.arange(8)[:, None] * (np.arange(8) + 0.5) / 8)
    orders = sorted(((i, j) for i in range(8) for j in range(8) if i % 2 or j % 2), key=lambda order: np.hypot(*order))
    return np.stack([np.outer(waves[i], waves[j]).ravel() for i, j in orders[:32]], axis=1).astype(np.float32)


_PROJECTIONS = _projections()


def landmarks(picture: Picture) -> np.ndarray:
    """The strongest blobs, each with 32 bits of what surrounds it. A crop has the same ones in the same places.

    The low bits of a code are of the coarsest detail, which compression changes least.

    A large picture keeps only those that are strongest within a wider reach, which a crop of it has too.
    """
    if picture.sensor:
        grey = cv2.resize(np.sqrt(picture.pixels[1:3].mean(axis=0)), None, fx=2, fy=2)
    else:
        grey = np.ascontiguousarray(picture.pixels[1])
    if min(grey.shape) <= 2 * REACH:
        return np.empty(0, LANDMARK)
    smooth = cv2.GaussianBlur(grey, (0, 0), 1.5)
    strength = abs(smooth - cv2.GaussianBlur(grey, (0, 0), 3))
    side = max(round((grey.size / _MOST) ** 0.5) | 1, 5)
    is_peak = (strength == cv2.dilate(strength, np.ones((side, side), np.uint8))) & (strength > _LEAST_CONTRAST)
    rows, columns = (axis + REACH for axis in np.nonzero(is_peak[REACH:-REACH, REACH:-REACH]))
    # A drawn picture can have whole lines of equal peaks.
    rows, columns = (axis[:: len(axis) // (2 * _MOST) + 1] for axis in (rows, columns))
    offsets = (np.arange(8) - 4) * _STEP + 1
    patches = smooth[(rows[:, None] + offsets)[:, :, None], (columns[:, None] + offsets)[:, None, :]]
    found = np.empty(len(rows), LANDMARK)
    found["code"] = np.packbits(patches.reshape(-1, 64) @ _PROJECTIONS > 0, axis=1, bitorder="little").view("<u4")[:, 0]
    found["y"], found["x"] = rows, columns
    return found
