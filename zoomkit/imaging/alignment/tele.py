"""Placing a tele view on a wide one by one homography, for methods that take both (ZeDuSR's pre-alignment)."""

import numpy as np

from zoomkit.imaging.alignment import geometry
from zoomkit.imaging.alignment.confidence import dense_flow
from zoomkit.imaging.alignment.features import match_features
from zoomkit.imaging.alignment.geometry import Unaligned, Warp, blur, magnify, resample, shift, shrink
from zoomkit.imaging.alignment.pair import check_zoom
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.views import View

_SMALLEST = 32  # side of the overlap, in the wide view's pixels


class Tele(View):
    """A longer lens's view. It shows its box of the wide view, but for parallax."""

    name, box_name = "tele", "overlap"

    def margin(self, input: np.ndarray) -> int:
        """Parallax makes it show things this far from their place."""
        scale = self.pixels.shape[1] // self.box.shape[0]
        grey = (image.mean(axis=0) for image in (_reduced(self.pixels, scale), input[self.box.index]))
        return int(np.ceil(np.percentile(abs(dense_flow(*grey)).max(axis=2), 99)))


def locate_tele(wide: Picture, tele: Picture) -> tuple[Warp, float]:
    """The map from the wide view's pixels to the tele view's, and the zoom between them."""
    to_tele = Warp(match_features(wide, tele))
    return to_tele, geometry.zoom_at_centre(to_tele, tele.size)


def place_tele(wide: Picture, tele: Picture, to_tele: Warp, scale: int, match_colour: bool) -> Tele:
    """For two RGB views."""
    zoom = geometry.zoom_at_centre(to_tele, tele.size)
    check_zoom(zoom, scale)
    box = geometry.overlap(to_tele, wide.size, tele.size)
    if min(box.shape) < _SMALLEST:
        raise Unaligned(f"the views overlap by less than {_SMALLEST} pixels a side")
    from_output = to_tele.from_(shift(box.left, box.top) @ magnify(1 / scale))
    antialias = 0.4 * max((zoom / scale) ** 2 - 1, 0) ** 0.5
    pixels = np.stack([resample(blur(plane, antialias), from_output, box.times(scale).shape) for plane in tele.pixels])
    if match_colour:
        pixels = match_covariance(pixels, _reduced(pixels, scale), wide.pixels[box.index])
    return Tele(pixels.clip(0, 1, out=pixels), box)


def match_covariance(image: np.ndarray, source: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """`image` under the affine colour map that gives `source` the mean and covariance of `wanted`.

    Both are blurred first, or the sharper view would lose contrast to match the softer one.
    """
    source, wanted = (blur(np.ascontiguousarray(view), 2).reshape(3, -1) for view in (source, wanted))
    matrix = _covariance_power(wanted, 0.5) @ _covariance_power(source, -0.5)
    offset = wanted.mean(axis=1, dtype=float) - matrix @ source.mean(axis=1, dtype=float)
    matched = np.einsum("ij,jhw->ihw", matrix.astype(np.float32), image)
    matched += offset.astype(np.float32)[:, None, None]
    return matched


def _covariance_power(colours: np.ndarray, power: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(np.cov(colours) + 1e-5 * np.eye(3))  # a grey image's is singular
    return vectors * values**power @ vectors.T


def _reduced(pixels: np.ndarray, scale: int) -> np.ndarray:
    return np.stack([shrink(plane, scale)[0] for plane in pixels])
