"""Writing a RAW picture as a Bayer DNG."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile

from zoomkit.imaging import bayer
from zoomkit.imaging.isp import SRGB_TO_XYZ
from zoomkit.imaging.picture import Picture, quantise
from zoomkit.tiling import Box

_ROWS = 256  # of a strip; even
_CFA, _D65 = 32803, 21


def write_dng(path: Path, picture: Picture, frame: Box, pixel_aspect: float = 1) -> None:
    """Upright, with 16 bits from black to white. `frame` is the file's image in the picture's pixels."""
    sensor = picture.sensor
    assert sensor is not None
    gains = np.array(sensor.white_balance)
    # A DNG's matrix takes XYZ under D65 to the camera's unbalanced colours.
    xyz_to_camera = np.linalg.inv(SRGB_TO_XYZ @ np.array(sensor.matrix) @ np.diag(gains))
    pattern = np.roll([[0, 1], [1, 2]], (frame.top, frame.left), axis=(0, 1))
    tags = [
        (271, "s", 0, "zoombench"),  # Make and Model: with the camera's, a developer would apply its crop and levels
        (272, "s", 0, "zoomed RAW"),
        (274, "H", 1, 1),  # Orientation
        (33421, "H", 2, (2, 2)),  # CFARepeatPatternDim
        (33422, "B", 4, pattern.ravel().tolist()),  # CFAPattern
        (50706, "B", 4, (1, 4, 0, 0)),  # DNGVersion
        (50707, "B", 4, (1, 1, 0, 0)),  # DNGBackwardVersion
        (50708, "s", 0, "zoombench zoomed RAW"),  # UniqueCameraModel
        (50714, "H", 1, 0),  # BlackLevel
        (50717, "H", 1, 65535),  # WhiteLevel
        (50718, "2I", 2, _rationals(np.array([pixel_aspect, 1]) / min(pixel_aspect, 1))),  # DefaultScale
        (50721, "2i", 9, _rationals(xyz_to_camera / abs(xyz_to_camera).max())),  # ColorMatrix1
        (50728, "2I", 3, _rationals(1 / gains)),  # AsShotNeutral
        (50778, "H", 1, _D65),  # CalibrationIlluminant1
    ]
    tifffile.imwrite(
        path,
        _strips(picture.pixels, frame),
        shape=frame.shape,
        dtype=np.uint16,
        photometric=_CFA,
        rowsperstrip=_ROWS,
        subfiletype=0,
        software="zoombench",
        metadata=None,
        extratags=[(*tag, True) for tag in tags],
    )


def _strips(planes: np.ndarray, frame: Box) -> Iterator[bytes]:
    """Lines that reading cut off repeat the nearest of their own colours."""
    rows, columns = (
        np.where(at < 0, at % 2, np.minimum(at, 2 * length - 2 + at % 2))
        for at, length in zip(np.ogrid[frame.index[1:]], planes.shape[1:], strict=True)
    )
    for start in range(0, len(rows), _ROWS):
        wanted = rows[start : start + _ROWS]
        first, last = wanted.min() // 2, wanted.max() // 2
        yield bayer.unpack(quantise(planes[:, first : last + 1], np.uint16))[wanted - 2 * first, columns].tobytes()


def _rationals(values: np.ndarray) -> list[int]:
    return [number for value in values.ravel() for number in (round(value * 10**6), 10**6)]
