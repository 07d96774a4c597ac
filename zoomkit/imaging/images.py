"""Reading and writing ordinary images."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from zoomkit.errors import UserError
from zoomkit.imaging.picture import Picture, to_unit

MAX_PIXELS = 250_000_000
# Ours is the limit that applies; Pillow's own is lower.
Image.MAX_IMAGE_PIXELS = None
# EXIF orientation: transpose, then reverse the rows, then reverse the columns.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def read_image(path: Path) -> Picture:
    """Upright RGB at the file's full depth. Grey is repeated, alpha dropped, and sRGB assumed."""
    with open_image(path) as image:
        if image.mode in ("F", "I"):
            raise UserError(f"{path} has floating-point or signed pixels: save it with 8 or 16 bits.")
        deep = _has_16_bits(image)
        if deep and image.getexif().get(ExifTags.Base.PlanarConfiguration) == 2 and image.mode.startswith("RGB"):
            raise UserError(f"{path} stores 16-bit colour in separate planes: save it with interleaved pixels.")
        image.load()
        if deep:
            pixels = _decode_16_bits(path)
        else:
            pixels = np.asarray(image.convert("RGBA" if image.mode == "P" else "RGB"))[..., :3]
        # Both decoders turn a TIFF themselves, and Pillow then drops the tag.
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    transposed, row_step, column_step = _UPRIGHT.get(orientation, (False, 1, 1))
    planes = pixels.transpose(2, 1, 0) if transposed else pixels.transpose(2, 0, 1)
    return Picture(to_unit(np.ascontiguousarray(planes[:, ::row_step, ::column_step])))


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """An image whose header has been read and found within the size limit."""
    with path.open("rb") as file:
        try:
            with Image.open(file) as image:
                check_size(path, image.height, image.width)
                yield image
        except (OSError, SyntaxError, ValueError) as error:
            raise UserError(f"{path} is truncated, damaged or not an image: copy it again or remove it.") from error


def check_size(path: Path, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise UserError(f"{path} is {width}x{height}, over the limit of {MAX_PIXELS // 10**6} megapixels: crop it.")


def write_png(path: Path, rgb: np.ndarray) -> None:
    """Write (3, H, W) of uint8 or uint16."""
    path.write_bytes(cv2.imencode(".png", cv2.merge(list(rgb[::-1])))[1].tobytes())


def _has_16_bits(image: Image.Image) -> bool:
    """Pillow reads 16-bit colour as 8-bit; only its decoder's arguments tell."""
    if image.format == "TIFF":
        return bool(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) == 16)
    return any(";16B" in str(tile.args) for tile in getattr(image, "tile", ()))


def _decode_16_bits(path: Path) -> np.ndarray:
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    if pixels is None:
        raise OSError("OpenCV cannot decode the file")
    return pixels[..., ::-1]
