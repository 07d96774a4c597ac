"""What a decoder returns, and the steps that the decoders share."""

from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageCms

from zoomkit.errors import UserError
from zoomkit.imaging.decoding.colours import Colours
from zoomkit.imaging.picture import quantise, to_unit

MAX_PIXELS = 250_000_000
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


class Outline(NamedTuple):
    """What a header says of the stored pixels."""

    height: int
    width: int
    # It is raised for a kind of file whose pixels come to be read otherwise, so that only its pairs are made again.
    revision: int = 0


@dataclass(frozen=True)
class Decoded:
    """Samples are uint8, uint16, or float32 from 0 to 1. Zero is black, and alpha is not multiplied in."""

    pixels: np.ndarray  # (H, W, 1) or (H, W, 3)
    alpha: np.ndarray | None = None  # (H, W, 1), unless every pixel is opaque.
    colours: Colours = field(default_factory=Colours)
    frames: int = 1  # How many pictures the file has, of which this is the main one.

    @classmethod
    def of(cls, samples: np.ndarray, colours: Colours, frames: int, is_premultiplied: bool = False) -> "Decoded":
        """From grey or RGB (H, W, C), perhaps followed by alpha."""
        if samples.shape[2] in (1, 3):
            return cls(samples, None, colours, frames)
        pixels, alpha = samples[..., :-1], samples[..., -1:]
        if alpha.min() == white_of(alpha):
            return cls(pixels, None, colours, frames)
        return cls(_straight(pixels, alpha) if is_premultiplied else pixels, alpha, colours, frames)

    def upright(self, orientation: int) -> "Decoded":
        transposed, row_step, column_step = _UPRIGHT.get(orientation, (False, 1, 1))

        def turned(samples: np.ndarray) -> np.ndarray:
            return (samples.swapaxes(0, 1) if transposed else samples)[::row_step, ::column_step]

        return replace(self, pixels=turned(self.pixels), alpha=None if self.alpha is None else turned(self.alpha))


def white_of(samples: np.ndarray) -> int:
    return 1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max


def as_floats(samples: np.ndarray) -> np.ndarray:
    return samples if samples.dtype.kind == "f" else to_unit(samples)


def as_type(floats: np.ndarray, kind: np.dtype) -> np.ndarray:
    return floats.clip(0, 1).astype(kind) if kind.kind == "f" else quantise(floats, kind.type)


def rgb_planes(pixels: np.ndarray) -> np.ndarray:
    """A new array (3, H, W) from grey or RGB (H, W, C)."""
    return np.broadcast_to(pixels, (*pixels.shape[:2], 3)).transpose(2, 0, 1).copy()


def _straight(pixels: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    divided = np.divide(pixels, alpha, out=np.zeros(pixels.shape, np.float32), where=alpha > 0)
    return as_type(divided, pixels.dtype)


def check_size(path: Path, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise UserError(f"{path} is {width}x{height}, over the limit of {MAX_PIXELS // 10**6} megapixels: crop it.")


def srgb_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform:
    try:
        return ImageCms.buildTransform(BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except (ImageCms.PyCMSError, OSError) as error:
        raise UserError(f"a picture's colour profile is damaged ({error}): save it again as sRGB.") from error


def inks_to_srgb(image: Image.Image, profile: bytes | None) -> np.ndarray:
    """(H, W, 3) of a CMYK or Lab image, which no output can hold as it is."""
    if image.mode == "CMYK" and profile:
        return np.asarray(srgb_transform(profile, image.mode).apply(image))
    return np.asarray(image.convert("RGB"))
