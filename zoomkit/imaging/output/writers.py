"""Writing a PNG or a TIFF strip by strip."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from PIL.PngImagePlugin import putchunk

from zoomkit.imaging.output.exif import Exif
from zoomkit.imaging.output.rendered import STRIP, Shown

# A classic TIFF's offsets have 32 bits, and its tags need room too.
MOST_CLASSIC_BYTES = 2**32 - 2**25
_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # By the number of channels.
_UP = 2  # The PNG filter that stores each byte less the one above it.


def write_png(path: Path, shown: Shown, strips: Iterator[np.ndarray], exif: Exif) -> None:
    """Pillow and OpenCV write a PNG only from a whole image."""
    (height, width, channels), colours = shown.shape, shown.original.colours
    stored = np.dtype(shown.depth).newbyteorder(">")
    # A PNG's own chunks stay as they are, so that a viewer which ignores them shows both files alike too.
    profile = colours.embedded if colours.png_chunks else colours.profile
    chunks = {
        b"IHDR": struct.pack(">IIBB3x", width, height, 8 * stored.itemsize, _PNG_COLOUR_TYPES[channels]),
        **colours.png_chunks,
        b"iCCP": profile and b"ICC profile\0\0" + zlib.compress(profile),
        b"eXIf": exif.for_png(),
    }
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for name, content in chunks.items():
            if content:
                putchunk(file, name, content)
        compressor = zlib.compressobj(1, strategy=zlib.Z_RLE)
        above = np.zeros((1, width * channels * stored.itemsize), np.uint8)
        for strip in strips:
            lines = strip.astype(stored, copy=False).reshape(len(strip), -1).view(np.uint8)
            filtered = np.pad(np.diff(lines, axis=0, prepend=above), ((0, 0), (1, 0)), constant_values=_UP)
            if compressed := compressor.compress(filtered.data):
                putchunk(file, b"IDAT", compressed)
            above = lines[-1:]
        putchunk(file, b"IDAT", compressor.flush())
        putchunk(file, b"IEND")


def write_tiff(path: Path, shown: Shown, strips: Iterator[np.ndarray], exif: Exif) -> None:
    original, is_big = shown.original, shown.nbytes > MOST_CLASSIC_BYTES
    tifffile.imwrite(
        path,
        (strip.astype("<u2", copy=False).tobytes() for strip in strips),
        shape=shown.shape if shown.shape[2] > 1 else shown.shape[:2],
        dtype=np.uint16,
        bigtiff=is_big,
        photometric="minisblack" if original.is_grey else "rgb",
        planarconfig="contig" if shown.shape[2] > 1 else None,
        extrasamples=None if original.alpha is None else ["unassalpha"],
        rowsperstrip=STRIP,
        byteorder="<",
        iccprofile=original.colours.profile,
        software="zoombench",
        metadata=None,
        extratags=[(*tag, True) for tag in exif.tiff_tags(is_big)],
    )
    exif.finish_tiff(path)
