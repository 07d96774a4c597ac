"""Points by which a picture is known in a crop of it, also once that is flipped, turned, compressed or toned."""

import itertools

import cv2
import numpy as np

from zoomkit.imaging.picture import Picture

LANDMARK = np.dtype([("code", "<u4"), ("y", "<u2"), ("x", "<u2"), ("frame", "u1")])
# By a landmark's `frame`, the matrix that takes a step (down, across) in the picture to one in its upright patch.
FRAMES = np.array(
    [np.diag([down, across])[::order] for order, down, across in itertools.product((1, -1), repeat=3)], np.int8
)
REACH = 16  # No landmark lies nearer to the edge.
_MOST = 6000
_SAMPLES = np.arange(-12, 13, 3)  # Where a patch is sampled, along each axis.
_LEAST_CONTRAST = 0.004


def _projections() -> np.ndarray:
    """(81, 34): the lowest cosines that are odd along an axis. Their signs are even odds at the middle of a blob.

    The first two are the slopes across and down.
    """
    count = len(_SAMPLES)
    waves = np.cos(np.pi * np.arange(count)[:, None] * (np.arange(count) + 0.5) / count)
    odd = ((i, j) for i in range(count) for j in range(count) if i % 2 or j % 2)
    orders = sorted(odd, key=lambda order: np.hypot(*order))
    return np.stack([np.outer(waves[i], waves[j]).ravel() for i, j in orders[:34]], axis=1).astype(np.float32)


_PROJECTIONS = _projections()


def grey_of(picture: Picture) -> np.ndarray:
    """Returns its green at every image pixel, with about the tones of a rendering."""
    if picture.sensor:
        return cv2.resize(np.sqrt(picture.pixels[1:3].mean(axis=0)), None, fx=2, fy=2)
    return np.ascontiguousarray(picture.pixels[1])


def landmarks(grey: np.ndarray) -> np.ndarray:
    """The strongest blobs, each with 32 bits of what surrounds it. A crop has the same ones in the same places.

    The low bits of a code are of the coarsest detail, which compression changes least.

    A large picture keeps only those that are strongest within a wider reach, which a crop of it has too.
    """
    if min(grey.shape) <= 2 * REACH:
        return np.empty(0, LANDMARK)
    smooth = cv2.GaussianBlur(grey, (0, 0), 1.5)
    strength = abs(smooth - cv2.GaussianBlur(grey, (0, 0), 3))
    side = max(round((grey.size / _MOST) ** 0.5) | 1, 5)
    is_peak = (strength == cv2.dilate(strength, np.ones((side, side), np.uint8))) & (strength > _LEAST_CONTRAST)
    rows, columns = (axis + REACH for axis in np.nonzero(is_peak[REACH:-REACH, REACH:-REACH]))
    # A drawn picture can have whole lines of equal peaks.
    rows, columns = (axis[:: len(axis) // (2 * _MOST) + 1] for axis in (rows, columns))
    patches = smooth[(rows[:, None] + _SAMPLES)[:, :, None], (columns[:, None] + _SAMPLES)[:, None, :]]
    found = np.empty(len(rows), LANDMARK)
    found["y"], found["x"], found["frame"] = rows, columns, _turn_upright(patches)
    signs = patches.reshape(-1, len(_PROJECTIONS)) @ _PROJECTIONS[:, 2:] > 0
    found["code"] = np.packbits(signs, axis=1, bitorder="little").view("<u4")[:, 0]
    return found


def _turn_upright(patches: np.ndarray) -> np.ndarray:
    """Flips each patch in place until its slope lies in one eighth of the circle. Returns their frames."""
    across, down = (patches.reshape(-1, len(_PROJECTIONS)) @ _PROJECTIONS[:, :2]).T
    is_upside_down, is_mirrored, is_transposed = down < 0, across < 0, abs(across) > abs(down)
    patches[is_upside_down] = patches[is_upside_down, ::-1]
    patches[is_mirrored] = patches[is_mirrored, :, ::-1]
    patches[is_transposed] = patches[is_transposed].transpose(0, 2, 1)
    return 4 * is_transposed + 2 * is_upside_down + is_mirrored
