"""Maps between views. Points are (x, y), and a pixel's centre has whole coordinates."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from zoomkit.errors import UserError
from zoomkit.tiling import Box


class Unaligned(UserError):
    """Two views that cannot be made into a pair."""

    def __init__(self, reason: str, zoom: float | None = None) -> None:
        super().__init__(reason)
        self.zoom = zoom


def shift(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def magnify(x: float, y: float | None = None) -> np.ndarray:
    """From an image's pixels to those of the same view with more of them."""
    return shift(-0.5, -0.5) @ np.diag([x, x if y is None else y, 1]) @ shift(0.5, 0.5)


def transform(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Map points (..., 2)."""
    return np.stack(_project(homography, points[..., 0], points[..., 1]), axis=-1)


@dataclass(frozen=True)
class Warp:
    """Points go through `before`, then a lens's bend, then the homography `after`.

    The bend adds r^2 (k p + t) to a point p. Together with a homography, its three numbers
    (k, t_x, t_y) cover the cubic radial distortion of both lenses, wherever their centres lie.
    """

    after: np.ndarray
    before: np.ndarray = field(default_factory=lambda: np.eye(3))
    bend: tuple[float, ...] = (0, 0, 0)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return np.stack(self.at(points[..., 0], points[..., 1]), axis=-1)

    def at(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y = _project(self.before, x, y)
        squared, (k, t_x, t_y) = x * x + y * y, self.bend
        return _project(self.after, x + squared * (k * x + t_x), y + squared * (k * y + t_y))

    def from_(self, homography: np.ndarray) -> "Warp":
        """The same map for points that need this homography first."""
        return replace(self, before=self.before @ homography)

    def to(self, homography: np.ndarray) -> "Warp":
        return replace(self, after=homography @ self.after)

    @property
    def unbent(self) -> np.ndarray:
        return self.after @ self.before


def _project(homography: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    u, v, w = (a * x + (b * y + c) for a, b, c in homography.tolist())
    return u / w, v / w


def corners(box: Box) -> np.ndarray:
    """The outer corners (4, 2), clockwise."""
    return np.array([[box.left, box.top], [box.right, box.top], [box.right, box.bottom], [box.left, box.bottom]]) - 0.5


def zoom_at_centre(to_tele: Warp, tele: tuple[int, int]) -> float:
    """Tele pixels for each wide pixel, along one axis, in the middle of the tele view."""
    centre = np.array([tele[1] - 1, tele[0] - 1]) / 2
    points = to_tele(transform(np.linalg.inv(to_tele.unbent), centre) + np.array([[0, 0], [1, 0], [0, 1]]))
    return float(abs(np.linalg.det(points[1:] - points[0])) ** 0.5)


def overlap(to_tele: Warp, wide: tuple[int, int], tele: tuple[int, int]) -> Box:
    """An upright box of the wide view that the tele view covers, with even edges so that the CFA order stays."""
    xs, ys = np.sort(transform(np.linalg.inv(to_tele.unbent), corners(Box(0, 0, *tele))), axis=0).T + 0.5
    low = np.maximum(np.ceil([ys[1] / 2, xs[1] / 2]) * 2, 0).astype(int)
    high = np.minimum(np.floor([ys[2] / 2, xs[2] / 2]), np.array(wide) // 2).astype(int) * 2
    while (high - low).min() >= 16:
        box = Box(*low.tolist(), *high.tolist())
        inside = to_tele(np.linspace(corners(box), np.roll(corners(box), 1, axis=0), 9)) + 0.5
        if (inside >= 0).all() and (inside <= tele[::-1]).all():
            return box
        low, high = low + 2, high - 2
    raise Unaligned("the views overlap by less than 16 pixels a side")


def shrink(plane: np.ndarray, factor: float) -> tuple[np.ndarray, np.ndarray]:
    """The plane averaged down by about `factor`, and the map from its old pixels to its new."""
    if factor <= 1:
        return plane, np.eye(3)
    height, width = (max(round(side / factor), 1) for side in plane.shape)
    reduced = cv2.resize(plane, (width, height), interpolation=cv2.INTER_AREA)
    return reduced, magnify(width / plane.shape[1], height / plane.shape[0])


def resample(plane: np.ndarray, to_plane: Warp, shape: tuple[int, int]) -> np.ndarray:
    """By Lanczos. `to_plane` maps the output's pixels to the plane's."""
    output = np.empty(shape, np.float32)
    for box in Box(0, 0, *shape).split(512):
        rows, columns = (index.astype(np.float32) for index in np.ogrid[box.index[1:]])
        x, y = to_plane.at(columns, rows)
        output[box.index] = cv2.remap(plane, x, y, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)
    return output


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian over the last two axes."""
    if image.ndim == 3:
        return np.stack([blur(plane, sigma) for plane in image])
    return cv2.GaussianBlur(image, (0, 0), sigma) if sigma > 0 else image
