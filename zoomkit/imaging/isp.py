"""The one ISP that renders every RAW picture: white balance, demosaic, colour matrix, sRGB curve."""

import cv2
import numpy as np

from zoomkit.imaging import bayer
from zoomkit.imaging.picture import Picture, Sensor, quantise
from zoomkit.tiling import tiles

SRGB_TO_XYZ = np.array(
    [[0.4124564, 0.3575761, 0.1804375], [0.2126729, 0.7151522, 0.0721750], [0.0193339, 0.1191920, 0.9503041]]
)
REACH = 2  # a rendered pixel depends on the mosaic this many pixels around it


def _symmetric(quadrant: list[list[float]]) -> np.ndarray:
    """A 5x5 filter from its top left 3x3, in eighths."""
    return np.pad(np.array(quadrant, np.float32), (0, 2), mode="reflect") / 8


# Malvar, He and Cutler, "High-quality linear interpolation for demosaicing", ICASSP 2004.
_GREEN = _symmetric([[0, 0, -1], [0, 0, 2], [-1, 2, 4]])
_ALONG_ROW = _symmetric([[0, 0, 0.5], [0, -1, 0], [-1, 4, 5]])
_DIAGONAL = _symmetric([[0, 0, -1.5], [0, 2, 0], [-1.5, 0, 6]])
# Each filter, with the (colour, row, column) sites of an RGGB cell that it fills.
_FILTERS = (
    (_GREEN, ((1, 0, 0), (1, 1, 1))),
    (_ALONG_ROW, ((0, 0, 1), (2, 1, 0))),
    (_ALONG_ROW.T, ((0, 1, 0), (2, 0, 1))),
    (_DIAGONAL, ((0, 1, 1), (2, 0, 0))),
)


def render(picture: Picture) -> np.ndarray:
    """sRGB (3, H, W) in [0, 1]. An RGB picture is its own rendering."""
    if picture.sensor is None:
        return picture.pixels
    camera = demosaic(white_balance(picture.pixels, picture.sensor))
    return encode_srgb(apply_matrix(np.array(picture.sensor.matrix), camera))


def render_8_bits(picture: Picture) -> np.ndarray:
    return render_whole(picture, np.uint8)


def render_whole(picture: Picture, depth: type[np.uint8] | type[np.uint16]) -> np.ndarray:
    """`render`, quantised. It works in tiles, so a large frame needs no floating-point copy."""
    shown = np.empty((3, *picture.size), depth)
    _, height, width = picture.pixels.shape
    for core, outer in tiles(height, width, 256, REACH // 2):
        rendered = render(Picture(picture.pixels[outer.index], picture.sensor))
        shown[core.times(picture.cell).index] = quantise(rendered[core.within(outer).times(picture.cell).index], depth)
    return shown


def white_balance(planes: np.ndarray, sensor: Sensor) -> np.ndarray:
    """Clipping after the gains keeps blown highlights white."""
    return np.clip(planes * np.array(sensor.plane_gains, np.float32)[:, None, None], 0, 1)


def demosaic(planes: np.ndarray) -> np.ndarray:
    """(4, h, w) to (3, 2h, 2w). The filters borrow detail across colours, so balance the planes first."""
    mosaic = bayer.unpack(planes)
    rgb = np.stack([mosaic] * 3)
    for kernel, sites in _FILTERS:
        filtered = cv2.filter2D(mosaic, -1, kernel, borderType=cv2.BORDER_REFLECT_101)
        for colour, row, column in sites:
            rgb[colour, row::2, column::2] = filtered[row::2, column::2]
    return rgb


def camera_rgb(picture: Picture) -> np.ndarray:
    """A RAW picture in full colour (3, H, W), still linear and unbalanced, with its own samples intact."""
    assert picture.sensor is not None
    gains = np.array(picture.sensor.white_balance, np.float32)[:, None, None]
    rgb = demosaic(picture.pixels * gains[bayer.PLANE_COLOURS])
    rgb /= gains
    return rgb


def unrender(srgb: np.ndarray, sensor: Sensor) -> np.ndarray:
    """The inverse of the ISP's colour steps: sRGB (3, H, W) to linear, unbalanced camera RGB."""
    to_camera = np.linalg.inv(np.array(sensor.matrix)) / np.array(sensor.white_balance)[:, None]
    return apply_matrix(to_camera, decode_srgb(srgb)).clip(0, 1)


def apply_matrix(matrix: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    return np.einsum("ij,jhw->ihw", matrix.astype(np.float32), rgb)


def encode_srgb(linear: np.ndarray) -> np.ndarray:
    linear = np.clip(linear, 0, 1)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def decode_srgb(encoded: np.ndarray) -> np.ndarray:
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded.clip(0) + 0.055) / 1.055) ** 2.4)
