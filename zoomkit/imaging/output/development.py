"""What a RAW file says of how it should be shown, beyond the levels and colours that the fixed ISP uses."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from zoomkit.errors import UserError
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.raw import develop, open_raw, read_sensor
from zoomkit.tiling import Box

CFA = 32803
_GAIN_MAP = 9
_DEFAULT_CROP_ORIGIN, _DEFAULT_CROP_SIZE, _BASELINE_EXPOSURE = 50719, 50720, 50730
_OPCODES, _NOISE_PROFILE = 51009, 51041
# The matrices, illuminants, balance, baseline exposure and colour profile. None names a person, place or device.
COLOUR_TAGS = (
    *(50708, *range(50721, 50733), 50734, 50778, 50779, 50931, 50932),
    *(*range(50936, 50942), 50964, 50965, 50981, 50982, *range(51107, 51111)),
)
Tag = tuple[int, int, int, Any]  # Its code, type, count and value.


@dataclass(frozen=True)
class Development:
    crop: Box  # Of the upright frame.
    pixel_aspect: float = 1  # The width of an upright pixel over its height.
    exposure: float = 0  # In stops.
    colour_tags: list[Tag] = field(default_factory=list)  # Of a DNG.


def read_for_showing(path: Path) -> tuple[Picture, Development]:
    """As `read_raw`, but with a DNG's gain maps applied."""
    tags = _dng_tags(path)
    with open_raw(path) as raw:
        mosaic, flip, aspect = raw.raw_image_visible.copy(), raw.sizes.flip, raw.sizes.pixel_aspect
        sensor = read_sensor(raw, path)
    gains = _gains(tags[_OPCODES][3], mosaic.shape, path) if _OPCODES in tags else None
    left, top = _numbers(tags.get(_DEFAULT_CROP_ORIGIN)) or (0, 0)
    width, height = _numbers(tags.get(_DEFAULT_CROP_SIZE)) or mosaic.shape[::-1]
    whole = Box(0, 0, *mosaic.shape)
    crop = Box.at(*map(round, (top, left, height, width))).clipped(whole)
    development = Development(
        _upright(crop if min(crop.shape) else whole, whole, flip),
        1 / aspect if flip & 4 else aspect,
        (_numbers(tags.get(_BASELINE_EXPOSURE)) or [0])[0],
        [tags[code] for code in COLOUR_TAGS if code in tags],
    )
    return develop(mosaic, sensor, flip, gains), development


def noise_profile(path: Path) -> tuple[float, float] | None:
    """Shot variance and read deviation, averaged over the colours, if the file is a DNG that states them."""
    if not (values := _numbers(_dng_tags(path).get(_NOISE_PROFILE))) or not any(values):
        return None
    return float(np.mean(values[::2])), max(float(np.mean(values[1::2])), 0) ** 0.5


def _dng_tags(path: Path) -> dict[int, Tag]:
    """Those of the first directory, and over them those of the mosaic's own."""
    if path.suffix.lower() != ".dng":
        return {}
    try:
        with tifffile.TiffFile(path) as file:
            first: Any = file.pages.first
            pages = [first, *(page for page in first.pages or () if page.photometric == CFA)][:2]
            return {tag.code: _as_written(tag) for page in pages for tag in page.tags if tag.code >= COLOUR_TAGS[0]}
    except (ValueError, IndexError, struct.error) as error:
        raise UserError(f"{path} is truncated or damaged: copy it again, or remove it.") from error


def _as_written(tag: tifffile.TiffTag) -> Tag:
    """Text ends with a zero that tifffile adds itself."""
    return tag.code, int(tag.dtype), 0 if isinstance(tag.value, str) else tag.count, tag.value


def _numbers(tag: Tag | None) -> list[float]:
    if tag is None:
        return []
    values = np.ravel(tag[3]).astype(float)
    is_rational = tag[1] in (tifffile.DATATYPE.RATIONAL, tifffile.DATATYPE.SRATIONAL)
    return (values[::2] / np.where(values[1::2], values[1::2], 1) if is_rational else values).tolist()


def _upright(box: Box, whole: Box, flip: int) -> Box:
    """`flip` is LibRaw's orientation code."""
    top, bottom = (whole.bottom - box.bottom, whole.bottom - box.top) if flip & 2 else (box.top, box.bottom)
    left, right = (whole.right - box.right, whole.right - box.left) if flip & 1 else (box.left, box.right)
    return Box(left, top, right, bottom) if flip & 4 else Box(top, left, bottom, right)


def _gains(opcodes: bytes, shape: tuple[int, ...], path: Path) -> np.ndarray:
    """The product of a list's GainMap opcodes, which the DNG specification lays out in big-endian order."""
    gains = np.ones(shape, np.float32)
    try:
        for body in _bodies(opcodes, _GAIN_MAP):
            top, left, bottom, right, _, _, *steps, down, across = struct.unpack_from(">10I", body)
            *placing, planes = struct.unpack_from(">4dI", body, 40)
            table = np.frombuffer(body, ">f4", down * across * planes, 76).reshape(down, across, planes)[..., 0]
            index = slice(top, bottom, steps[0]), slice(left, right, steps[1])
            rows, columns = (
                _interpolation((np.arange(side)[own] + 0.5) / side, count, spacing, origin)
                for side, own, count, spacing, origin in zip(
                    shape, index, table.shape, placing[:2], placing[2:], strict=True
                )
            )
            gains[index] *= rows @ table.astype(np.float32) @ columns.T
    except (struct.error, ValueError) as error:
        raise UserError(f"{path} has a damaged gain map: copy it again, or remove it.") from error
    return gains


def _bodies(opcodes: bytes, wanted: int) -> Iterator[bytes]:
    start = 4
    while start < len(opcodes):
        kind, _, _, length = struct.unpack_from(">4I", opcodes, start)
        if kind == wanted:
            yield opcodes[start + 16 : start + 16 + length]
        start += 16 + length


def _interpolation(places: np.ndarray, count: int, spacing: float, origin: float) -> np.ndarray:
    """(places, count): linear weights on a map's points, for places from 0 to 1."""
    at = ((places - origin) / (spacing or 1)).clip(0, count - 1)
    return (1 - abs(at[:, None] - np.arange(count))).clip(0).astype(np.float32)
