"""A picture that is to be enlarged, with all that decides how it looks."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from zoomkit.errors import UserError
from zoomkit.imaging.decoding.colours import Colours, mode_of
from zoomkit.imaging.decoding.decoded import Decoded, as_floats, as_type, rgb_planes, srgb_transform
from zoomkit.imaging.decoding.signatures import format_of, refuse_unread_format
from zoomkit.imaging.files import PICTURE_SUFFIXES, NamedPicture, checked_array, is_packed, is_raw, unread_format
from zoomkit.imaging.images import decode_image
from zoomkit.imaging.isp import render_whole
from zoomkit.imaging.output.alpha import without_hidden_colours
from zoomkit.imaging.output.development import Development, read_for_showing
from zoomkit.imaging.picture import Picture
from zoomkit.tiling import Box

_DITHERS = 8
_STRIP = 256  # In rows.


@dataclass(frozen=True)
class Original:
    name: str  # What messages call it.
    picture: Picture  # RGB pixels have the values and the type that the file stores.
    alpha: np.ndarray | None = None  # (1, H, W)
    colours: Colours = field(default_factory=Colours)  # A profile here is one that fits the pixels.
    development: Development | None = None
    notes: tuple[str, ...] = ()  # Each says what of the file does not reach the output.

    @classmethod
    def read(cls, path: Path) -> "Original":
        if not path.is_file():
            raise UserError(f"{path} is not a file: correct the path.")
        if is_packed(path):
            return cls(str(path), NamedPicture.read(path).picture)
        if is_raw(path):
            picture, development = read_for_showing(path)
            names = ", ".join(development.left_out)
            notes = (f"{path} asks for corrections that are left out: {names}.",) if names else ()
            return cls(str(path), picture, development=development, notes=notes)
        # Pillow opens some other formats, but not with all that they declare. Many RAW formats start as TIFF does.
        refuse_unread_format(path)
        if format_of(path) in (None, "TIFF") and path.suffix.lower() not in PICTURE_SUFFIXES:
            raise UserError(f"{path} {unread_format(path)}.")
        return cls._of(str(path), decode_image(path))

    @classmethod
    def of_array(cls, name: str, pixels: np.ndarray) -> "Original":
        return cls._of(name, Decoded(checked_array(name, pixels)))

    @classmethod
    def _of(cls, name: str, decoded: Decoded) -> "Original":
        pixels, alpha, colours = decoded.pixels, decoded.alpha, decoded.colours
        if mode_of(colours.profile) not in ("RGB", "L" if pixels.shape[2] == 1 else "RGB"):
            colours = Colours(png_chunks=colours.png_chunks)
        if alpha is not None:
            pixels, alpha = without_hidden_colours(pixels, alpha), alpha.transpose(2, 0, 1).copy()
        frames = decoded.frames
        notes = (f"{name} has {frames} frames or pages, and only the first is enlarged.",) if frames > 1 else ()
        return cls(name, Picture(rgb_planes(pixels)), alpha, colours, notes=notes)

    @property
    def is_grey(self) -> bool:
        """Whether its profile describes one channel, so that its enlargement may have no more."""
        return mode_of(self.colours.profile) == "L"

    @property
    def named(self) -> NamedPicture:
        """With floats, as all code but the enlargement itself needs them."""
        return NamedPicture(self.name, replace(self.picture, pixels=as_floats(self.picture.pixels)))

    def rendered(self) -> "Original":
        """For a method that takes RGB. A large RAW picture would need several times its size to render at once."""
        if self.picture.sensor is None:
            return self
        return replace(self, picture=Picture(render_whole(self.picture, np.uint16), cut_from=self.picture.cut_from))

    def on_white(self) -> "Original":
        if self.alpha is None:
            return self
        cover = as_floats(self.alpha[0])
        planes = [as_type(1 - cover * (1 - as_floats(plane)), plane.dtype) for plane in self.picture.pixels]
        return replace(self, picture=Picture(np.stack(planes)), alpha=None)

    def in_srgb(self) -> "Original":
        if self.colours.profile is None:
            return self
        planes = self.picture.pixels
        converted, (_, height, width) = np.empty_like(planes), planes.shape
        for top in range(0, height, _STRIP):
            strip = Box(top, 0, top + _STRIP, width).index
            converted[strip] = as_type(self.to_srgb(planes[strip]), planes.dtype)
        return replace(self, picture=Picture(converted), colours=Colours())

    def to_srgb(self, planes: np.ndarray) -> np.ndarray:
        """Floats (3, h, w) from values that are stored as its own are.

        Pillow converts 8 bits, so deeper values are rounded up and down in proportion, and the results averaged.
        """
        assert self.colours.profile is not None
        transform = srgb_transform(self.colours.profile, "L" if self.is_grey else "RGB")
        levels = 255 * as_floats(planes[0] if self.is_grey else planes.transpose(1, 2, 0))
        count = 1 if planes.dtype == np.uint8 else _DITHERS
        total = np.zeros((*planes.shape[1:], 3), np.float32)
        for step in range(count):
            total += np.asarray(transform.apply(Image.fromarray((levels + (step + 0.5) / count).astype(np.uint8))))
        return total.transpose(2, 0, 1) / (255 * count)

    @property
    def needs_16_bits(self) -> bool:
        """Whether it has more than 8 bits of nearly linear light, whose shadows would show steps with 8."""
        if self.colours.profile is None or self.picture.pixels.dtype == np.uint8:
            return False
        return bool(self.to_srgb(np.full((3, 1, 1), 8, np.uint8)).mean() > 30 / 255)
