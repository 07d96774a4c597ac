"""Writing a RAW picture as a Bayer DNG."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from zoomkit.imaging import bayer
from zoomkit.imaging.isp import SRGB_TO_XYZ
from zoomkit.imaging.output.development import CFA, Development
from zoomkit.imaging.output.exif import Exif
from zoomkit.imaging.output.rows import Rows
from zoomkit.imaging.picture import Picture, Sensor, quantise
from zoomkit.tiling import Box

_ROWS = 256  # of a strip; even
_D65 = 21
_UNIQUE_CAMERA_MODEL, _COLOUR_MATRIX_1, _AS_SHOT_NEUTRAL, _AS_SHOT_WHITE = 50708, 50721, 50728, 50729


def write_dng(path: Path, picture: Picture, frame: Box) -> None:
    """For a picture that is in memory as a whole."""
    assert picture.sensor is not None
    planes = Rows(iter([(Box(0, 0, *picture.pixels.shape[1:]), picture.pixels)]), picture.pixels.shape[1:])
    write_dng_rows(path, planes, picture.sensor, frame, Development(Box(0, 0, *frame.shape)), Exif())


def write_dng_rows(path: Path, planes: Rows, sensor: Sensor, frame: Box, development: Development, exif: Exif) -> None:
    """Upright, with 16 bits from black to white. `frame` is the file's image in the picture's pixels.

    The crop in `development` is in those pixels too.
    """
    crop, aspect = development.crop, development.pixel_aspect
    pattern = np.roll([[0, 1], [1, 2]], (frame.top, frame.left), axis=(0, 1))
    colours = _colour_tags(sensor, development, exif)
    # darktable opens no file without a make and a model.
    make, _, model = colours[_UNIQUE_CAMERA_MODEL][3].partition(" ")
    exif = replace(exif, make=exif.make or make, model=exif.model or model or make)
    tags: list[Any] = [
        *exif.tiff_tags(),
        *colours.values(),
        (274, "H", 1, 1),  # Orientation
        (33421, "H", 2, (2, 2)),  # CFARepeatPatternDim
        (33422, "B", 4, pattern.ravel().tolist()),  # CFAPattern
        (50706, "B", 4, (1, 4, 0, 0)),  # DNGVersion
        (50707, "B", 4, (1, 1, 0, 0)),  # DNGBackwardVersion
        (50714, "H", 1, 0),  # BlackLevel
        (50717, "H", 1, 65535),  # WhiteLevel
        (50718, "2I", 2, _rationals(np.array([aspect, 1]) / min(aspect, 1))),  # DefaultScale
        (50719, "I", 2, (crop.left, crop.top)),  # DefaultCropOrigin
        (50720, "I", 2, crop.shape[::-1]),  # DefaultCropSize
    ]
    tifffile.imwrite(
        path,
        _strips(planes, frame),
        shape=frame.shape,
        dtype=np.uint16,
        photometric=CFA,
        byteorder="<",
        rowsperstrip=_ROWS,
        subfiletype=0,
        software="zoombench",
        metadata=None,
        extratags=[(code, kind, count, value, True) for code, kind, count, value in tags],
    )
    exif.finish_tiff(path)


def _colour_tags(sensor: Sensor, development: Development, exif: Exif) -> dict[int, tuple]:
    """A DNG's own, and for any other file those that give the colours that LibRaw reads."""
    gains = np.array(sensor.white_balance)
    # A DNG's matrix takes XYZ under D65 to the camera's unbalanced colours.
    xyz_to_camera = np.linalg.inv(SRGB_TO_XYZ @ np.array(sensor.matrix) @ np.diag(gains))
    tags: dict[int, tuple] = {tag[0]: tag for tag in development.colour_tags}
    name = exif.model if exif.model.lower().startswith(exif.make.lower()[:4]) else f"{exif.make} {exif.model}"
    tags.setdefault(_UNIQUE_CAMERA_MODEL, (_UNIQUE_CAMERA_MODEL, "s", 0, name or "zoombench zoomed RAW"))
    tags.setdefault(50734, (50734, "2I", 1, (1, 1)))  # LinearResponseLimit, or LibRaw guesses one from a Nikon's name.
    if _COLOUR_MATRIX_1 not in tags:
        tags[_COLOUR_MATRIX_1] = _COLOUR_MATRIX_1, "2i", 9, _rationals(xyz_to_camera / abs(xyz_to_camera).max())
        tags[50778] = 50778, "H", 1, _D65  # CalibrationIlluminant1
    if _AS_SHOT_WHITE not in tags:
        tags.setdefault(_AS_SHOT_NEUTRAL, (_AS_SHOT_NEUTRAL, "2I", 3, _rationals(1 / gains)))
    return tags


def _strips(planes: Rows, frame: Box) -> Iterator[bytes]:
    """Lines that reading cut off repeat the nearest of their own colours."""
    rows, columns = (
        np.where(at < 0, at % 2, np.minimum(at, 2 * length - 2 + at % 2))
        for at, length in zip(np.ogrid[frame.index[1:]], planes.shape, strict=True)
    )
    for start in range(0, len(rows), _ROWS):
        wanted = rows[start : start + _ROWS, 0]
        first, last = wanted.min() // 2, wanted.max() // 2
        mosaic = bayer.unpack(quantise(planes.between(first, last + 1), np.uint16))
        yield mosaic[wanted - 2 * first].take(columns.ravel(), axis=1).tobytes()


def _rationals(values: np.ndarray) -> list[int]:
    return [number for value in values.ravel() for number in (round(value * 10**6), 10**6)]
