"""Reading and writing ordinary images."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from zoomkit.errors import UserError
from zoomkit.imaging.decoding import pillow, tiff
from zoomkit.imaging.decoding.colours import mode_of
from zoomkit.imaging.decoding.decoded import Decoded, Outline, as_floats, rgb_planes, srgb_transform
from zoomkit.imaging.decoding.signatures import format_of
from zoomkit.imaging.picture import Picture, quantise, to_unit

IMAGE_SUFFIXES = {
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".jfi", ".jif", ".mpo", ".tif", ".tiff", ".bmp", ".webp"),
    *(".heic", ".heif", ".hif", ".avif", ".ppm", ".pgm", ".pnm"),
}
_ICC_HEADER = 128  # These bytes hold the date on which a profile was made.


def decode_image(path: Path) -> Decoded:
    """Upright, at the file's full depth."""
    return tiff.decode(path) if format_of(path) == "TIFF" else pillow.decode(path)


def outline_image(path: Path) -> Outline:
    return tiff.outline(path) if format_of(path) == "TIFF" else pillow.outline(path)


def read_image(path: Path) -> Picture:
    """Upright RGB at the file's full depth. Grey is repeated, alpha dropped, and a colour profile only kept."""
    return _as_picture(decode_image(path))


def _as_picture(decoded: Decoded) -> Picture:
    profile = decoded.colours.embedded
    return Picture(as_floats(rgb_planes(decoded.pixels)), profile=profile if mode_of(profile) == "RGB" else None)


def read_mask(path: Path) -> np.ndarray:
    """(H, W) of the pixels that count."""
    if (decoded := decode_image(path)).alpha is not None:
        raise UserError(f"{path} is partly transparent: save the mask as white on black, without alpha.")
    return as_mask(_as_picture(decoded))


def as_mask(picture: Picture) -> np.ndarray:
    """White counts. A mask saved as 0 and 1 counts its ones."""
    grey = picture.pixels.mean(axis=0)
    return grey > 0 if grey.max() < 1.5 / 255 else grey >= 0.5


def in_srgb(picture: Picture) -> Picture:
    """The picture through its colour profile, if it has one."""
    if picture.profile is None:
        return picture
    rounded = quantise(picture.pixels, np.uint8)
    image = srgb_transform(picture.profile, "RGB").apply(Image.fromarray(rounded.transpose(1, 2, 0)))
    converted = np.asarray(image).transpose(2, 0, 1)
    # Pillow converts 8 bits, so what a deeper file holds beyond them is added back.
    return Picture(np.ascontiguousarray(to_unit(converted) + (picture.pixels - to_unit(rounded))).clip(0, 1))


def in_common_colours(first: Picture, second: Picture) -> tuple[Picture, Picture]:
    """Stored values stay unless each has a profile and they differ. Most tools drop a profile as they resize."""
    if first.profile and second.profile and first.profile[_ICC_HEADER:] != second.profile[_ICC_HEADER:]:
        return in_srgb(first), in_srgb(second)
    return first, second


def write_png(path: Path, rgb: np.ndarray) -> None:
    """Write (3, H, W) of uint8 or uint16."""
    path.write_bytes(encode_png(rgb))


def encode_png(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".png", cv2.merge(list(rgb[::-1])))[1].tobytes()
