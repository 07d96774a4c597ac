"""Reading camera RAW files through LibRaw."""

import os
import struct
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import rawpy
import tifffile

from zoomkit.errors import UserError
from zoomkit.imaging import bayer
from zoomkit.imaging.decoding.decoded import check_size
from zoomkit.imaging.isp import SRGB_TO_XYZ
from zoomkit.imaging.picture import Picture, Sensor
from zoomkit.tiling import Box

# LibRaw guesses the layout of a file without one of these from its length, and often wrongly.
_MUTING = threading.Lock()  # A second thread would save the muted stream, and later put that back.
_SIGNATURES = (b"II", b"MM", b"FUJIFILM", b"\0MRM", b"FOVb")
_BAYER_ORDERS = ("RGGB", "GRBG", "GBRG", "BGGR")
_UNREAD_COMPRESSIONS = {52546: "JPEG XL", 9: "GoPro's VC-5"}


def read_raw(path: Path) -> Picture:
    """The visible area, normalised and upright, less at most one pixel a side so that it reads as RGGB."""
    with open_raw(path) as raw:
        mosaic, flip = raw.raw_image_visible.copy(), raw.sizes.flip
        sensor = read_sensor(raw, path)
    return develop(mosaic, sensor, flip)


def develop(mosaic: np.ndarray, sensor: Sensor, flip: int = 0, gains: np.ndarray | None = None) -> Picture:
    """Sensor counts (H, W) to a picture. `flip` is LibRaw's orientation code, and `gains` even out shading."""
    mosaic = mosaic.astype(np.float32)
    for (row, column), black in zip(bayer.CELL, sensor.black, strict=True):
        mosaic[row::2, column::2] = (mosaic[row::2, column::2] - black) / (sensor.white - black)
    if gains is not None:
        mosaic *= gains
    top, left = bayer.red_corner(sensor.cfa)
    if flip & 2:
        mosaic, top = mosaic[::-1], (mosaic.shape[0] - 1 - top) % 2
    if flip & 1:
        mosaic, left = mosaic[:, ::-1], (mosaic.shape[1] - 1 - left) % 2
    if flip & 4:
        mosaic, top, left = mosaic.T, left, top
    return Picture(bayer.pack(mosaic[top:, left:]).clip(0, 1), sensor, Box.at(-top, -left, *mosaic.shape))


@contextmanager
def open_raw(path: Path) -> Iterator[Any]:
    """A rawpy file, not yet decoded. Its arrays die with it: copy them."""
    with path.open("rb") as file:
        head = file.read(8)
    if not head.startswith(_SIGNATURES) and head[4:] != b"ftyp":
        raise UserError(
            f"{path} has no RAW header (it is a headerless dump, or damaged): use the camera's file, or a Bayer DNG."
        )
    try:
        with _muted_stderr(), rawpy.imread(str(path)) as raw:
            check_size(path, raw.sizes.height, raw.sizes.width)
            yield raw
    except rawpy.LibRawError as error:
        if compression := _unread_compression(path):
            raise UserError(
                f"{path} is a DNG compressed with {compression}, which is not read: "
                "save it again as DNG 1.4, as Adobe's DNG Converter can."
            ) from error
        raise UserError(
            f"{path} is truncated, damaged or of a kind that LibRaw cannot read: "
            "copy it again, convert it to DNG, or remove it."
        ) from error


def _unread_compression(path: Path) -> str | None:
    return _UNREAD_COMPRESSIONS.get(_dng_value(path, "Compression"))


def skipped_lines(raw: Any, path: Path) -> tuple[int, int]:
    """The rows and columns of a DNG's active area that lie before the visible one. LibRaw makes odd margins even."""
    margins = raw.sizes.top_margin, raw.sizes.left_margin
    top, left, *_ = _dng_value(path, "ActiveArea") or margins
    return margins[0] - top, margins[1] - left


def _dng_value(path: Path, tag: str) -> Any:
    """A tag of a DNG's main image. It is None for any other file."""
    if path.suffix.lower() == ".dng":
        with suppress(ValueError, IndexError, struct.error), tifffile.TiffFile(path) as file:
            first: Any = file.pages.first
            main = next((page for page in (first, *(first.pages or ())) if not page.is_reduced), first)
            return main.tags.valueof(tag)
    return None


@contextmanager
def _muted_stderr() -> Iterator[None]:
    """LibRaw prints what it also raises."""
    with _MUTING:
        sys.stderr.flush()
        saved = os.dup(2)
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def read_sensor(raw: Any, path: Path) -> Sensor:
    def refuse(kind: str) -> UserError:
        return UserError(f"{path} is {kind}, not a Bayer RAW: remove it, or export it as a 16-bit TIFF.")

    if raw.raw_type.name != "Flat":
        raise refuse("a linear (demosaiced) RAW")
    if raw.raw_pattern.shape != (2, 2):
        raise refuse("an X-Trans RAW" if raw.raw_pattern.shape == (6, 6) else "a monochrome or unusual RAW")
    # raw_pattern starts at the corner of the margins; the visible area may start an odd step further in.
    cell = raw.raw_colors_visible[:2, :2].ravel()
    cfa = "".join(chr(raw.color_desc[colour]) for colour in cell)
    if cfa not in _BAYER_ORDERS:
        raise refuse(f"a {cfa} RAW")
    # A DNG's black levels count from its active area, and LibRaw does not move them with its margins.
    levels = np.take(raw.black_level_per_channel, cell).reshape(2, 2)
    black = np.roll(levels, skipped_lines(raw, path), axis=(0, 1)).ravel().tolist()
    # Many sensors saturate below the format's white level, and highlights would turn magenta.
    saturation = [level for level in raw.camera_white_level_per_channel or () if level > max(black)]
    as_shot = np.array(raw.camera_whitebalance[:3])
    gains = as_shot if (as_shot > 0).all() else np.array(raw.daylight_whitebalance[:3])
    return Sensor.model_validate(
        {
            "cfa": cfa,
            "black": black,
            "white": min([raw.white_level, *saturation]),
            "white_balance": (gains / gains.min()).tolist(),
            "matrix": _camera_to_srgb(raw).tolist(),
        }
    )


def _camera_to_srgb(raw: Any) -> np.ndarray:
    """DNGs carry the matrix itself, and other files LibRaw's XYZ-to-camera one. A few have neither."""
    if raw.color_matrix.any():
        return raw.color_matrix[:, :3]
    if not raw.rgb_xyz_matrix.any():
        return _measure_matrix(raw)
    srgb_to_camera = raw.rgb_xyz_matrix[:3] @ SRGB_TO_XYZ
    return np.linalg.inv(srgb_to_camera / srgb_to_camera.sum(axis=1, keepdims=True))


def _measure_matrix(raw: Any) -> np.ndarray:
    """For a few old cameras LibRaw has a matrix that it does not expose. Overwrite the pixels, and see what it does."""
    black = max(raw.black_level_per_channel)
    pale = np.random.default_rng(0).uniform(0.3, 0.5, raw.raw_image.shape)
    raw.raw_image[:] = black + pale * (raw.white_level - black)
    linear = {"half_size": True, "no_auto_bright": True, "gamma": (1, 1), "output_bps": 16, "user_wb": [1, 1, 1, 1]}
    camera, srgb = (
        raw.postprocess(output_color=space, adjust_maximum_thr=0, **linear).reshape(-1, 3)[::7].astype(float)
        for space in (rawpy.ColorSpace.raw, rawpy.ColorSpace.sRGB)
    )
    return np.linalg.lstsq(camera, srgb, rcond=None)[0].T.round(4)
