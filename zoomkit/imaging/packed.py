"""The packed Bayer `.npz` files of the NTIRE RAW super-resolution challenges."""

from pathlib import Path
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import numpy as np

from zoomkit.errors import UserError
from zoomkit.imaging.decoding.decoded import MAX_PIXELS
from zoomkit.imaging.picture import IDENTITY, Picture, Sensor

_DAMAGE = (KeyError, ValueError, TypeError, EOFError, BadZipFile, ZlibError)


def read_packed(path: Path) -> Picture:
    """`raw` is (h, w, 4) in the order R, G, G, B with the black level removed. The colours are unknown."""
    try:
        with np.load(path, allow_pickle=False) as file:
            if file.zip.getinfo("raw.npy").file_size > 4 * MAX_PIXELS:
                raise UserError(f"{path} is over the limit of {MAX_PIXELS // 10**6} megapixels: crop it.")
            planes, white = file["raw"].astype(np.float32), float(file["max_val"].item())
    except _DAMAGE:
        raise _damaged(path) from None
    if planes.ndim != 3 or planes.shape[2] != 4 or not 0 < white < np.inf or not np.isfinite(planes).all():
        raise UserError(f"{path} must hold finite `raw` of shape (h, w, 4) and `max_val` above 0: correct it.")
    sensor = Sensor(cfa="RGGB", black=(0, 0, 0, 0), white=white, white_balance=(1, 1, 1), matrix=IDENTITY, colour=False)
    return Picture(np.ascontiguousarray(planes.transpose(2, 0, 1) / white).clip(0, 1), sensor)


def write_packed(path: Path, planes: np.ndarray, white: float) -> None:
    """Writes (4, h, w) from 0 to 1 as the challenges take it: rounded counts in uint16, with `max_val`."""
    counts = np.rint(planes.transpose(1, 2, 0).clip(0, 1) * white)
    # A file of floats, whose white is 1, would lose all its tones as integers.
    raw = counts.astype(np.uint16) if holds_counts(white) else planes.transpose(1, 2, 0) * np.float32(white)
    with path.open("wb") as file:
        np.savez(file, raw=np.ascontiguousarray(raw), max_val=int(white) if white == int(white) else white)


def holds_counts(white: float) -> bool:
    return 255 <= white <= 65535


def packed_size(path: Path) -> tuple[int, int]:
    """The mosaic's height and width, from the array's header."""
    try:
        with ZipFile(path) as archive, archive.open("raw.npy") as file:
            np.lib.format.read_magic(file)
            height, width, _ = np.lib.format.read_array_header_1_0(file)[0]
    except _DAMAGE:
        raise _damaged(path) from None
    return 2 * height, 2 * width


def _damaged(path: Path) -> UserError:
    return UserError(f"{path} is damaged or lacks the arrays `raw` and `max_val`: replace or remove it.")
