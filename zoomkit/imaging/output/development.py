"""What a RAW file says of how it should be shown, beyond the levels and colours that the fixed ISP uses."""

import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from zoomkit.errors import UserError
from zoomkit.imaging.output.opcodes import read_opcodes
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.raw import develop, open_raw, read_sensor
from zoomkit.tiling import Box

CFA = 32803
_DEFAULT_CROP_ORIGIN, _DEFAULT_CROP_SIZE, _BASELINE_EXPOSURE = 50719, 50720, 50730
_ACTIVE_AREA, _NOISE_PROFILE = 50829, 51041
_OPCODE_LISTS = {1: 51008, 2: 51009, 3: 51022}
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
    left_out: tuple[str, ...] = ()  # The corrections that a DNG asks for and does not get.


def read_for_showing(path: Path) -> tuple[Picture, Development]:
    """As `read_raw`, but with a DNG's corrections of shading applied."""
    with open_raw(path) as raw:
        mosaic, sizes = raw.raw_image_visible.copy(), raw.sizes
        sensor = read_sensor(raw, path)
    tags, whole, flip, aspect = _dng_tags(path), Box(0, 0, *mosaic.shape), sizes.flip, sizes.pixel_aspect
    # A DNG counts from its active area, but LibRaw moves an odd margin one line further in.
    visible = Box.at(sizes.top_margin, sizes.left_margin, *mosaic.shape)
    active = Box(*map(round, _numbers(tags[_ACTIVE_AREA]))) if _ACTIVE_AREA in tags else visible
    lists = {stage: tags[code][3] for stage, code in _OPCODE_LISTS.items() if code in tags}
    gains, left_out = read_opcodes(lists, active.shape, visible.within(active), sensor.cfa, path)
    left, top = _numbers(tags.get(_DEFAULT_CROP_ORIGIN)) or (0, 0)
    width, height = _numbers(tags.get(_DEFAULT_CROP_SIZE)) or active.shape[::-1]
    crop = Box.at(*map(round, (active.top + top, active.left + left, height, width))).within(visible).clipped(whole)
    development = Development(
        _upright(crop if min(crop.shape) else whole, whole, flip),
        1 / aspect if flip & 4 else aspect,
        (_numbers(tags.get(_BASELINE_EXPOSURE)) or [0])[0],
        [tags[code] for code in COLOUR_TAGS if code in tags],
        left_out,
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
