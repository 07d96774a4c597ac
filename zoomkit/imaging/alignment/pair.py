"""From two views to a pair at an exact scale. The input is only cropped; the target is resampled."""

from dataclasses import dataclass

import cv2
import numpy as np

from zoomkit.imaging import bayer, isp
from zoomkit.imaging.alignment import geometry
from zoomkit.imaging.alignment.confidence import confidence
from zoomkit.imaging.alignment.features import match_features
from zoomkit.imaging.alignment.geometry import Unaligned, Warp, blur, magnify, resample, shift, shrink
from zoomkit.imaging.alignment.photometric import refine
from zoomkit.imaging.colour import ColourFit, fit_colour
from zoomkit.imaging.picture import Picture
from zoomkit.tiling import Box

LEAST_ZOOM = 0.8  # of the scale; below it the target would be mostly interpolation
_LEAST_COVERAGE = 0.1


@dataclass(frozen=True)
class Alignment:
    input: Picture
    target: Picture
    confidence: np.ndarray  # on the grid of the target's planes
    zoom: float
    box: Box  # the input's place in the wide view
    to_tele: Warp  # from the wide view's pixels to the tele view's


def align(wide: Picture, tele: Picture, scale: int) -> Alignment:
    if wide.domain != tele.domain:
        raise Unaligned("one view is RAW and the other is not")
    to_tele = Warp(match_features(wide, tele))
    zoom = geometry.zoom_at_centre(to_tele, tele.size)
    check_zoom(zoom, scale)
    tele_rgb = _full_colour(tele)
    reduced = [_reduce(plane, zoom, tele) for plane in tele_rgb]

    def views(to_tele: Warp) -> tuple[Box, Picture, np.ndarray, np.ndarray]:
        """The overlap, the input, and both views in full colour on the input's grid."""
        box = geometry.overlap(to_tele, wide.size, tele.size)
        crop, from_box = _crop(wide, box), to_tele.from_(shift(box.left, box.top))
        warped = np.stack([resample(plane, from_box.to(to_plane), box.shape) for plane, to_plane in reduced])
        return box, crop, _full_colour(crop), warped

    box, crop, seen, warped = views(to_tele)
    correction = refine(_display(seen.mean(axis=0), wide), _display(warped.mean(axis=0), wide))
    to_tele = correction.from_(shift(-box.left, -box.top)).to(to_tele.unbent @ shift(box.left, box.top))
    box, crop, seen, warped = views(to_tele)
    from_box = to_tele.from_(shift(box.left, box.top))
    colour, trust = _compare(crop, seen, warped, _places(from_box, box.shape, tele.size))
    zoom = geometry.zoom_at_centre(to_tele, tele.size)
    if (coverage := (trust >= 0.5).mean()) < _LEAST_COVERAGE:
        raise Unaligned(f"only {coverage:.0%} of the overlap agrees after alignment")
    target = _target(colour(tele_rgb), from_box.from_(magnify(1 / scale)), crop, scale, zoom)
    return Alignment(crop, target, _on_target(trust, target), zoom, box, to_tele)


def check_zoom(zoom: float, scale: int) -> None:
    if zoom < 0.9:
        raise Unaligned(f"the views are swapped: the wide one is {1 / zoom:.2f}x closer")
    if zoom < LEAST_ZOOM * scale:
        raise Unaligned(f"the zoom is {zoom:.2f}, too little for x{scale}", zoom)


def judge(low: Picture, high: Picture) -> np.ndarray:
    """The confidence of a pair that others aligned. Its pixels stay as they were published."""
    scale = high.size[0] / low.size[0]
    reduced = np.stack([_reduce(plane, scale, high)[0] for plane in _full_colour(high)])
    return _on_target(_compare(low, _full_colour(low), reduced, None)[1], high)


def _full_colour(picture: Picture) -> np.ndarray:
    return isp.camera_rgb(picture) if picture.sensor else picture.pixels


def _gamma(picture: Picture) -> float:
    """A lens averages light, not encoded values. Averaging the latter would darken the tele view's fine texture."""
    return 1 if picture.sensor else 2.2


def _reduce(plane: np.ndarray, factor: float, picture: Picture) -> tuple[np.ndarray, np.ndarray]:
    light, to_reduced = shrink(plane ** _gamma(picture), factor)
    return light ** (1 / _gamma(picture)), to_reduced


def _crop(picture: Picture, box: Box) -> Picture:
    return Picture(picture.pixels[box.over(picture.cell).index].copy(), picture.sensor)


def _display(values: np.ndarray, picture: Picture) -> np.ndarray:
    """Linear values on a scale where noise and visible differences are about even."""
    return np.sqrt(values.clip(0)) if picture.sensor else values


def _places(to_tele: Warp, shape: tuple[int, int], tele: tuple[int, int]) -> np.ndarray:
    """(2, h, w): each input pixel's row and column in the tele view's frame, from -1 to 1."""
    rows, columns = np.indices(shape, np.float32, sparse=True)
    x, y = to_tele.at(columns, rows)
    return np.stack([(2 * y + 1) / tele[0] - 1, (2 * x + 1) / tele[1] - 1])


def _compare(
    low: Picture, wide: np.ndarray, tele: np.ndarray, places: np.ndarray | None
) -> tuple[ColourFit, np.ndarray]:
    """The tele view's colours matched to the wide one's, and the confidence once they are."""
    clipped = (np.maximum(wide, tele).max(axis=0) > 0.98).astype(np.float32)
    usable = blur(clipped, 3) < 0.01
    usable |= usable.mean() < 0.05
    # Fitted on blurred views, or the tele view would lose contrast to match the softer one.
    source, wanted = (blur(image.clip(0) ** _gamma(low), 3) ** (1 / _gamma(low)) for image in (tele, wide))
    colour = fit_colour(source, wanted, usable, tone=low.sensor is None, places=places, robust=True, ridge=3e-3)
    tele = colour(tele) if places is None else colour.at(tele, places[0], places[1])
    if low.sensor:
        gains = np.array(low.sensor.white_balance, np.float32)[:, None, None]
        exposure = np.float32(1 / np.clip(np.percentile(wide[1], 99), 0.02, 1))
        wide, tele = (_display((image * gains).clip(0, 1) * exposure, low) for image in (wide, tele))
    return colour, confidence(wide, tele)


def _target(rgb: np.ndarray, to_tele: Warp, low: Picture, scale: int, zoom: float) -> Picture:
    """The tele view at the target's pixels. Each Bayer plane is sampled at its own sites."""
    _, height, width = low.pixels.shape
    antialias = 0.4 * max((zoom / scale) ** 2 - 1, 0) ** 0.5
    sites = [shift(column, row) @ np.diag([2, 2, 1]) for row, column in bayer.CELL] if low.sensor else [np.eye(3)] * 3
    colours = bayer.PLANE_COLOURS if low.sensor else range(3)
    planes = np.empty((len(sites), height * scale, width * scale), np.float32)
    for plane, colour, site in zip(planes, colours, sites, strict=True):
        plane[:] = resample(blur(rgb[colour], antialias), to_tele.from_(site), plane.shape).clip(0, 1)
    return Picture(planes, low.sensor)


def _on_target(trust: np.ndarray, target: Picture) -> np.ndarray:
    return cv2.resize(trust, target.pixels.shape[:0:-1], interpolation=cv2.INTER_LINEAR)
