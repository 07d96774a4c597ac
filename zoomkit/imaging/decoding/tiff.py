"""TIFF. tifffile reads the header, and the kind of file decides which library decodes the samples."""

import logging
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image, TiffImagePlugin, UnidentifiedImageError
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, PREDICTOR, SAMPLEFORMAT

from zoomkit.errors import UserError
from zoomkit.imaging.decoding.colours import Colours, profile_for_tags
from zoomkit.imaging.decoding.decoded import Decoded, Outline, as_floats, check_size, inks_to_srgb, white_of
from zoomkit.imaging.decoding.pillow import deep_samples, shallow_samples
from zoomkit.imaging.picture import quantise

# Pillow's own reader garbles uncompressed YCbCr.
TiffImagePlugin.READ_LIBTIFF = True
logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # It logs what it also raises.
_COLOURS = {
    **{PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1},
    **{PHOTOMETRIC.RGB: 3, PHOTOMETRIC.CIELAB: 3, PHOTOMETRIC.SEPARATED: 4},
}
_INKS = {PHOTOMETRIC.SEPARATED: "CMYK", PHOTOMETRIC.CIELAB: "LAB"}
_OF_TIFFFILE = {COMPRESSION[name] for name in ("NONE", "ADOBE_DEFLATE", "DEFLATE", "PACKBITS", "LZMA")}
_OF_OPENCV = _OF_TIFFFILE - {COMPRESSION.LZMA} | {COMPRESSION.LZW}
_FAX = {COMPRESSION(number) for number in (2, 3, 4)}  # Their names differ between versions of tifffile.
_OF_PILLOW = _OF_TIFFFILE | _FAX | {COMPRESSION[name] for name in ("LZW", "JPEG", "OJPEG", "ZSTD")}
_DAMAGE = (OSError, ValueError, IndexError, KeyError, TypeError, RuntimeError, struct.error, zlib.error, LZMAError)


def outline(path: Path) -> Outline:
    with _first_page(path) as page:
        _decoder(page, path)  # It refuses the kinds that are not read.
        bits, is_plain = page.bitspersample, page.compression == COMPRESSION.NONE
        is_revised = (
            (page.photometric == PHOTOMETRIC.MINISWHITE and (bits > 8 or page.planarconfig == PLANARCONFIG.SEPARATE))
            or (page.photometric == PHOTOMETRIC.YCBCR and is_plain)
            or _is_premultiplied(page)
            or 8 < bits < 16
        )
        return Outline(page.imagelength, page.imagewidth, int(is_revised))


def decode(path: Path) -> Decoded:
    with _first_page(path) as page:
        return _decoder(page, path)(page, path)


@contextmanager
def _first_page(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        try:
            with tifffile.TiffFile(file) as tiff:
                page = tiff.pages.first
                if page.is_dng or (page.is_reduced and page.subifds):  # Its first page is only a preview.
                    raise UserError(f"{path} is a camera's RAW file: give it its own ending, such as .dng or .nef.")
                check_size(path, page.imagelength, page.imagewidth)
                if tiff.pages.is_multipage and tiff.pages[1].shape == page.shape:
                    raise UserError(f"{path} has several pages, as for channels or layers: save it as one RGB image.")
                yield page
        except UnidentifiedImageError as error:
            raise _unread(page, path) from error
        except _DAMAGE as error:
            raise UserError(f"{path} is a truncated or damaged TIFF ({error}): copy it again or remove it.") from error


def _decoder(page: Any, path: Path) -> Callable[[Any, Path], Decoded]:
    bits, is_float = page.bitspersample, page.sampleformat == SAMPLEFORMAT.IEEEFP
    if not isinstance(bits, int):
        raise _unread(page, path)
    if not is_float and (page.sampleformat != SAMPLEFORMAT.UINT or bits > 16):
        raise UserError(f"{path} has signed or 32-bit pixels: save it with 8 or 16 bits, or as a float TIFF.")
    is_interleaved = page.planarconfig == PLANARCONFIG.CONTIG or page.samplesperpixel == 1
    if page.samplesperpixel >= _COLOURS.get(page.photometric, np.inf):
        has_codec = page.compression in _OF_TIFFFILE and page.predictor in (PREDICTOR.NONE, PREDICTOR.HORIZONTAL)
        if bits in (8, 16, 32, 64) and has_codec:
            return _by_tifffile
        is_usual = page.photometric not in _INKS and page.samplesperpixel in (1, 3, 4) and is_interleaved
        if bits in (10, 12, 14, 16, 32, 64) and page.compression in _OF_OPENCV and is_usual:
            return _by_opencv
    if page.compression in _OF_PILLOW and (bits <= 8 or page.photometric == PHOTOMETRIC.SEPARATED):
        return _by_pillow
    raise _unread(page, path)


def _unread(page: Any, path: Path) -> UserError:
    photometric, compression = (getattr(code, "name", code) for code in (page.photometric, page.compression))
    compression = "JPEG XL" if str(compression).startswith("JPEGXL") else compression
    planes = " in separate planes" if page.planarconfig == PLANARCONFIG.SEPARATE else ""
    return UserError(
        f"{path} is a kind of TIFF that is not read ({photometric}, {page.samplesperpixel} samples of "
        f"{page.bitspersample} bits{planes}, compression {compression}): save it as uncompressed RGB of 8 or 16 bits."
    )


def _by_tifffile(page: Any, path: Path) -> Decoded:
    samples = np.atleast_3d(np.moveaxis(page.asarray(), 0, -1) if page.axes.startswith("S") else page.asarray())
    return _interpreted(samples, page, path).upright(page.tags.valueof("Orientation", 1))


def _by_opencv(page: Any, path: Path) -> Decoded:
    """OpenCV turns a TIFF upright itself."""
    return _interpreted(deep_samples(path), page, path)


def _by_pillow(page: Any, path: Path) -> Decoded:
    """Pillow turns a TIFF upright, and interprets its samples."""
    with Image.open(path) as image:
        image.load()
        return Decoded.of(shallow_samples(image), _colours(page), _frames(page), image.mode == "La")


def _interpreted(samples: np.ndarray, page: Any, path: Path) -> Decoded:
    count = _COLOURS[page.photometric]
    # A fourth sample that the file does not describe is alpha to every viewer.
    extras = page.extrasamples or (EXTRASAMPLE.UNASSALPHA,) * (samples.shape[2] == count + 1)
    alphas = [count + place for place, kind in enumerate(extras) if kind != EXTRASAMPLE.UNSPECIFIED]
    if len(kept := [*range(count), *alphas[:1]]) < samples.shape[2]:
        samples = samples[..., kept]
    if samples.dtype.kind == "f":
        samples = _in_range(samples, path)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        white = samples[..., 1] if _is_premultiplied(page) else white_of(samples)
        samples[..., 0] = white - np.minimum(samples[..., 0], white)
    if page.photometric not in _INKS:
        return Decoded.of(samples, _colours(page), _frames(page), _is_premultiplied(page))
    inks = samples[..., :count]
    if _is_premultiplied(page):
        inks = as_floats(inks) / as_floats(samples[..., count:]).clip(1e-6)
    rgb = inks_to_srgb(_image_of_inks(inks, _INKS[page.photometric]), page.iccprofile)
    alpha = quantise(as_floats(samples[..., count:]), np.uint8)
    return Decoded.of(np.dstack([rgb, alpha]), Colours(), _frames(page))


def _image_of_inks(inks: np.ndarray, mode: str) -> Image.Image:
    """Pillow converts colours with 8 bits. Lab's a and b are signed, so the high byte is taken and not rounded."""
    shallow = quantise(inks, np.uint8) if inks.dtype.kind == "f" else (inks >> 8 * (inks.itemsize - 1)).astype(np.uint8)
    return Image.frombytes(mode, inks.shape[1::-1], shallow.tobytes())


def _in_range(floats: np.ndarray, path: Path) -> np.ndarray:
    if not (floats.min() > -0.5 and floats.max() < 1.5):
        raise UserError(
            f"{path} holds floats from {floats.min():g} to {floats.max():g}: scale them to run from 0 to 1."
        )
    return floats.astype(np.float32, copy=False).clip(0, 1)


def _is_premultiplied(page: Any) -> bool:
    return EXTRASAMPLE.ASSOCALPHA in page.extrasamples


def _colours(page: Any) -> Colours:
    if page.iccprofile or page.photometric in _INKS:
        return Colours(page.iccprofile)
    white, primaries = (_fractions(page.tags.valueof(name, ())) for name in ("WhitePoint", "PrimaryChromaticities"))
    table = np.ravel(page.tags.valueof("TransferFunction", ()))[: 2**page.bitspersample]
    return Colours(None, profile_for_tags(white, primaries, table.tolist()))


def _fractions(numbers: tuple[int, ...]) -> list[float]:
    return [above / max(below, 1) for above, below in zip(numbers[::2], numbers[1::2], strict=True)]


def _frames(page: Any) -> int:
    return 1 + sum(not other.is_reduced for other in page.parent.pages[1:])
