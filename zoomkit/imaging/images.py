"""Reading and writing ordinary images."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import pi_heif
import tifffile
from PIL import ExifTags, Image, ImageCms

from zoomkit.errors import UserError
from zoomkit.imaging.picture import Picture, quantise, to_unit

MAX_PIXELS = 250_000_000
IMAGE_SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"),
    *(".heic", ".heif", ".hif", ".avif", ".ppm", ".pgm", ".pnm"),
}
_ICC_HEADER = 128  # These bytes hold the date on which a profile was made.
# Ours is the limit that applies; Pillow's own is lower.
Image.MAX_IMAGE_PIXELS = None
pi_heif.register_heif_opener(thumbnails=False)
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
    """Upright RGB at the file's full depth. Grey is repeated, alpha dropped, and a colour profile only kept."""
    if is_float_tiff(path):
        return _read_float_tiff(path)
    with open_image(path) as image:
        profile = image.info.get("icc_profile") or None
        pixels = _decode(image, path)
        # Both decoders turn a TIFF themselves, and Pillow then drops the tag.
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return _upright(pixels, orientation, profile)


def _upright(pixels: np.ndarray, orientation: int, profile: bytes | None) -> Picture:
    transposed, row_step, column_step = _UPRIGHT.get(orientation, (False, 1, 1))
    planes = pixels.transpose(2, 1, 0) if transposed else pixels.transpose(2, 0, 1)
    planes = np.ascontiguousarray(planes[:, ::row_step, ::column_step])
    is_for_rgb = profile is not None and profile[16:20] == b"RGB "
    return Picture(planes if planes.dtype.kind == "f" else to_unit(planes), profile=profile if is_for_rgb else None)


def _decode(image: Image.Image, path: Path) -> np.ndarray:
    """(H, W, 3) of uint8, uint16, or floats from 0 to 1."""
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        return np.asarray(_to_srgb(image, profile))
    if image.format == "HEIF" and image.info.get("bit_depth", 8) > 8:
        return _as_rgb(np.array(pi_heif.open_heif(path, convert_hdr_to_8bit=False)))
    if image.format == "PPM" and image.mode == "RGB" and (white := _ppm_white(image)) > 255:
        return np.divide(_decode_16_bits(path), white, dtype=np.float32)
    if image.format == "PPM" and image.mode == "I":  # Pillow has stretched it to 16 bits.
        return _as_rgb(np.asarray(image).astype(np.uint16))
    if image.mode in ("F", "I"):
        raise UserError(f"{path} has signed or 32-bit pixels: save it with 8 or 16 bits, or as a float TIFF.")
    deep = _has_16_bits(image)
    if deep and image.getexif().get(ExifTags.Base.PlanarConfiguration) == 2 and image.mode.startswith("RGB"):
        raise UserError(f"{path} stores 16-bit colour in separate planes: save it with interleaved pixels.")
    image.load()
    if deep:
        return _decode_16_bits(path)
    return np.asarray(image.convert("RGBA" if image.mode == "P" else "RGB"))[..., :3]


def _as_rgb(pixels: np.ndarray) -> np.ndarray:
    """Grey or colour, with or without alpha, to (H, W, 3)."""
    pixels = np.atleast_3d(pixels)
    return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1].repeat(3, axis=2)


def _ppm_white(image: Image.Image) -> int:
    arguments = getattr(image, "tile", [])[0].args
    return arguments[-1] if isinstance(arguments, tuple) else 255


def is_float_tiff(path: Path) -> bool:
    """Pillow opens none that has colour."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return False
    with _open_tiff(path) as page:
        return page.dtype is not None and page.dtype.kind == "f"


def _read_float_tiff(path: Path) -> Picture:
    with _open_tiff(path) as page:
        pixels = page.asarray().astype(np.float32)
        pixels = _as_rgb(np.moveaxis(pixels, 0, -1) if page.axes.startswith("S") else pixels)
        orientation, profile = page.tags.valueof("Orientation", 1), page.iccprofile
    if not (pixels.min() > -0.5 and pixels.max() < 1.5):
        raise UserError(
            f"{path} holds floats from {pixels.min():g} to {pixels.max():g}: scale them to run from 0 to 1."
        )
    return _upright(pixels.clip(0, 1), int(orientation), profile)


@contextmanager
def _open_tiff(path: Path) -> Iterator[tifffile.TiffPage]:
    with path.open("rb") as file:
        try:
            with tifffile.TiffFile(file) as tiff:
                check_size(path, tiff.pages.first.imagelength, tiff.pages.first.imagewidth)
                if tiff.pages.is_multipage and tiff.pages[1].shape == tiff.pages.first.shape:
                    raise UserError(f"{path} has several pages, as for channels or layers: save it as one RGB image.")
                yield tiff.pages.first
        except (OSError, ValueError, IndexError, KeyError) as error:
            raise UserError(
                f"{path} is damaged, or a kind of TIFF that is not read ({error}): save it again."
            ) from error


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """An image whose header has been read and found within the size limit."""
    with path.open("rb") as file:
        try:
            with Image.open(file) as image:
                check_size(path, image.height, image.width)
                yield image
        except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
            raise UserError(f"{path} is truncated, damaged or not an image: copy it again or remove it.") from error


def image_size(path: Path) -> tuple[int, int]:
    """The height and width as stored, from the header."""
    if is_float_tiff(path):
        with _open_tiff(path) as page:
            return page.imagelength, page.imagewidth
    with open_image(path) as image:
        return image.height, image.width


def check_size(path: Path, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise UserError(f"{path} is {width}x{height}, over the limit of {MAX_PIXELS // 10**6} megapixels: crop it.")


def read_mask(path: Path) -> np.ndarray:
    """(H, W) of the pixels that count."""
    with open_image(path) as image:
        if image.has_transparency_data and np.asarray(image.convert("RGBA"))[..., 3].min() < 255:
            raise UserError(f"{path} is partly transparent: save the mask as white on black, without alpha.")
    return as_mask(read_image(path))


def as_mask(picture: Picture) -> np.ndarray:
    """White counts. A mask saved as 0 and 1 counts its ones."""
    grey = picture.pixels.mean(axis=0)
    return grey > 0 if grey.max() < 1.5 / 255 else grey >= 0.5


def in_srgb(picture: Picture) -> Picture:
    """The picture through its colour profile, if it has one."""
    if picture.profile is None:
        return picture
    rounded = quantise(picture.pixels, np.uint8)
    converted = np.asarray(_to_srgb(Image.fromarray(rounded.transpose(1, 2, 0)), picture.profile)).transpose(2, 0, 1)
    # Pillow converts 8 bits, so what a deeper file holds beyond them is added back.
    return Picture(np.ascontiguousarray(to_unit(converted) + (picture.pixels - to_unit(rounded))).clip(0, 1))


def in_common_colours(first: Picture, second: Picture) -> tuple[Picture, Picture]:
    """Stored values stay unless each has a profile and they differ. Most tools drop a profile as they resize."""
    if first.profile and second.profile and first.profile[_ICC_HEADER:] != second.profile[_ICC_HEADER:]:
        return in_srgb(first), in_srgb(second)
    return first, second


def _to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    try:
        transform = ImageCms.buildTransform(BytesIO(profile), ImageCms.createProfile("sRGB"), image.mode, "RGB")
    except ImageCms.PyCMSError as error:
        raise UserError(f"a picture's colour profile is damaged ({error}): save it again as sRGB.") from error
    return transform.apply(image)


def write_png(path: Path, rgb: np.ndarray) -> None:
    """Write (3, H, W) of uint8 or uint16."""
    path.write_bytes(encode_png(rgb))


def encode_png(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".png", cv2.merge(list(rgb[::-1])))[1].tobytes()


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
