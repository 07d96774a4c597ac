"""Every format but TIFF. Pillow opens the file, and another library decodes what it would cut to 8 bits."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pi_heif
from PIL import ExifTags, Image, JpegImagePlugin

from zoomkit.errors import UserError
from zoomkit.imaging.decoding.declared import declared_colours
from zoomkit.imaging.decoding.decoded import Decoded, Outline, check_size, inks_to_srgb, white_of
from zoomkit.imaging.decoding.signatures import format_of, refuse_unread_format

# Ours is the limit that applies; Pillow's own is lower.
Image.MAX_IMAGE_PIXELS = None
pi_heif.register_heif_opener(thumbnails=False)
_MP_ENTRIES = 0xB002


def outline(path: Path) -> Outline:
    with open_image(path) as image:
        declared_colours(image, path)  # It refuses the colours that are not read.
        return Outline(image.height, image.width, revision=int(image.mode == "RGBa"))


def decode(path: Path) -> Decoded:
    with open_image(path) as image:
        colours, frames = declared_colours(image, path), _frames(image)
        decoded = Decoded.of(_samples(image, path), colours, frames, image.mode in ("RGBa", "La"))
        return decoded.upright(image.getexif().get(ExifTags.Base.Orientation, 1))


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """An image whose header has been read and found within the size limit."""
    with path.open("rb") as file:
        try:
            with Image.open(file) as image:
                check_size(path, image.height, image.width)
                yield image
        except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, struct.error) as error:
            refuse_unread_format(path)
            if format_of(path) == "JPEG" and (bits := _jpeg_bits(path)) > 8:
                raise UserError(f"{path} is a {bits}-bit JPEG, which is not read: save it as PNG or TIFF.") from error
            raise UserError(f"{path} is truncated, damaged or not an image: copy it again or remove it.") from error


def _jpeg_bits(path: Path) -> int:
    """The depth that the frame's header states, or 0 if there is none."""
    data, start = path.read_bytes(), 2
    while start + 4 < len(data):
        marker, length = struct.unpack_from(">HH", data, start)
        if marker in JpegImagePlugin.MARKER and JpegImagePlugin.MARKER[marker][0].startswith("SOF"):
            return data[start + 4]
        start += 2 + length
    return 0


def _frames(image: Any) -> int:
    """A JPEG's previews and gain map are not pictures of their own."""
    if image.format == "MPO":
        kinds = [entry["Attribute"]["MPType"] for entry in image.mpinfo[_MP_ENTRIES]]
        return 1 + sum(kind != "Undefined" and "Thumbnail" not in kind for kind in kinds[1:])
    return getattr(image, "n_frames", 1)


def _samples(image: Image.Image, path: Path) -> np.ndarray:
    """(H, W, C) of grey or RGB, perhaps followed by alpha."""
    if image.format == "HEIF" and image.info.get("bit_depth", 8) > 8:
        return np.atleast_3d(np.array(pi_heif.open_heif(path, convert_hdr_to_8bit=False)))
    if image.format == "PPM" and image.mode == "RGB" and (white := _ppm_white(image)) > 255:
        return np.divide(deep_samples(path), white, dtype=np.float32)
    if image.format == "PPM" and image.mode == "I":  # Pillow has stretched it to 16 bits.
        return np.atleast_3d(np.asarray(image).astype(np.uint16))
    if image.mode in ("F", "I"):
        raise UserError(f"{path} has signed or 32-bit pixels: save it with 8 or 16 bits, or as a float TIFF.")
    # Pillow reads 16-bit colour as 8-bit, and only its decoder's arguments tell.
    packing = " ".join(str(tile.args) for tile in getattr(image, "tile", ()))
    image.load()
    if image.mode.startswith("I;16"):
        return _keyed(np.atleast_3d(np.asarray(image, np.uint16)), image.info.get("transparency"))
    if ";16B" in packing:
        samples = deep_samples(path)
        return samples[..., 2:] if packing.startswith("LA") else samples
    if image.format == "PNG" and packing in ("L;2", "L;4") and "transparency" in image.info:
        # Pillow has stretched the samples to 8 bits, but not the one that is clear.
        step = 255 // (2 ** int(packing[-1]) - 1)
        return _keyed(np.atleast_3d(np.asarray(image)), image.info["transparency"] * step)
    return shallow_samples(image)


def shallow_samples(image: Image.Image) -> np.ndarray:
    """(H, W, C) of uint8."""
    if image.mode in ("CMYK", "LAB"):
        return inks_to_srgb(image, image.info.get("icc_profile"))
    if image.mode in ("RGBa", "La"):
        return np.asarray(image)
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + ("A" if image.has_transparency_data else "")
    return np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode)))


def deep_samples(path: Path) -> np.ndarray:
    """(H, W, C) as they are stored, by OpenCV."""
    samples = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise OSError("OpenCV cannot decode the file")
    return np.atleast_3d(samples) if samples.ndim == 2 else samples[..., [2, 1, 0, 3][: samples.shape[2]]]


def _keyed(grey: np.ndarray, clear: int | None) -> np.ndarray:
    """Adds the alpha of a PNG in which one grey is transparent."""
    if clear is None:
        return grey
    return np.dstack([grey, (grey != clear).astype(grey.dtype) * white_of(grey)])


def _ppm_white(image: Image.Image) -> int:
    arguments = getattr(image, "tile", [])[0].args
    return arguments[-1] if isinstance(arguments, tuple) else 255
