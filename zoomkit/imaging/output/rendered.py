"""An enlarged picture as it is to be seen, strip by strip."""

from collections.abc import Iterator

import numpy as np

from zoomkit.imaging.bayer import fill_frame
from zoomkit.imaging.decoding.decoded import as_floats
from zoomkit.imaging.isp import REACH, decode_srgb, encode_srgb, render_whole
from zoomkit.imaging.output.alpha import with_alpha
from zoomkit.imaging.output.development import Development
from zoomkit.imaging.output.original import Original
from zoomkit.imaging.output.rows import Pieces, Rows
from zoomkit.imaging.picture import Picture, quantise
from zoomkit.imaging.resize import cubic
from zoomkit.tiling import Box

Depth = type[np.uint8] | type[np.uint16]
STRIP = 64  # In rows.
_KNEE = 0.5  # Of white, in linear light.


class Shown:
    """The enlargement of `original`, with square pixels. Its channels are grey or RGB, perhaps followed by alpha."""

    def __init__(self, original: Original, scale: int, depth: Depth) -> None:
        self.original, self.scale, self.depth = original, scale, depth
        frame = original.picture.frame
        development = original.development or Development(Box(0, 0, *frame.shape))
        crop = development.crop
        self._crop = Box.at(frame.top + crop.top, frame.left + crop.left, *crop.shape).times(scale)
        self._curve = _exposure_curve(development.exposure, depth) if development.exposure else None
        self._inner_depth: Depth = np.uint16 if development.exposure else depth
        height, width = self._crop.shape
        if abs((aspect := development.pixel_aspect) - 1) > 1e-3:
            height, width = round(height * max(1 / aspect, 1)), round(width * max(aspect, 1))
        self.shape = height, width, (1 if original.is_grey else 3) + (original.alpha is not None)

    @property
    def nbytes(self) -> int:
        return int(np.prod(self.shape)) * np.dtype(self.depth).itemsize

    def strips(self, pieces: Pieces, is_raw: bool) -> Iterator[np.ndarray]:
        """Yields (STRIP, W, C) from the top down. `pieces` are a method's output, and `is_raw` says of which kind."""
        size = Box(0, 0, *self.original.picture.size).times(self.scale)
        if is_raw:
            rows = Rows(pieces, size.over(2).shape)
        else:
            rows = Rows(((box, self._finished(box, piece)) for box, piece in pieces), size.shape)
        height = self.shape[0]
        for top in range(0, height, STRIP):
            lines = np.arange(top, min(top + STRIP, height))
            yield np.stack(list(self._square(rows, is_raw, lines)), axis=-1)

    def _finished(self, box: Box, piece: np.ndarray) -> np.ndarray:
        """An RGB piece with the output's channels, and with integers, which take less room."""
        original = self.original
        if original.alpha is not None:
            piece = with_alpha(piece, box, original.picture.pixels, original.alpha, self.scale)
        if original.is_grey:
            piece = np.concatenate([piece[:3].mean(axis=0, keepdims=True), piece[3:]])
        return quantise(piece, self._inner_depth)

    def _square(self, rows: Rows, is_raw: bool, lines: np.ndarray) -> np.ndarray:
        """(C, lines, W) of the output. Oblong pixels are stretched by bicubic."""
        if self.shape[:2] == self._crop.shape:
            return self._cropped(rows, is_raw, lines[0], lines[-1] + 1)
        (height, width), columns = self._crop.shape, np.arange(self.shape[1])
        taps, weights = _taps(lines, height, self.shape[0])
        planes = as_floats(self._cropped(rows, is_raw, taps.min(), taps.max() + 1))
        planes = np.einsum("cltw,lt->clw", planes[:, taps - taps.min()], weights)
        taps, weights = _taps(columns, width, self.shape[1])
        return quantise(np.einsum("clwt,wt->clw", planes[..., taps], weights), self.depth)

    def _cropped(self, rows: Rows, is_raw: bool, top: int, bottom: int) -> np.ndarray:
        """These rows of the crop. Lines that were cut to make a mosaic RGGB repeat their neighbours."""
        crop, cell = self._crop, 2 if is_raw else 1
        lines = (crop.top + np.arange(top, bottom)).clip(0, cell * rows.shape[0] - 1)
        reach = REACH // 2 if is_raw else 0
        first = max(lines[0] // cell - reach, 0)
        planes = rows.between(first, min(lines[-1] // cell + 1 + reach, rows.shape[0]))
        if is_raw:
            planes = render_whole(Picture(planes, self.original.picture.sensor), self._inner_depth)
        frame = self.original.picture.frame.times(self.scale)
        planes = fill_frame(planes[:, lines - cell * first], Box(0, frame.left, len(lines), frame.right))
        planes = planes[..., crop.left - frame.left : crop.right - frame.left]
        return planes if self._curve is None else self._curve[planes]


def _taps(places: np.ndarray, before: int, after: int) -> tuple[np.ndarray, np.ndarray]:
    """The four samples of a line that each of these places is made of once it is stretched, and their weights."""
    at = ((places + 0.5) * before / after - 0.5)[:, None]
    taps = np.floor(at).astype(int) + np.arange(-1, 3)
    return taps.clip(0, before - 1), cubic(taps - at).astype(np.float32)


def _exposure_curve(stops: float, depth: Depth) -> np.ndarray:
    """What each 16-bit sRGB level becomes.

    A camera that asks for more exposure has kept that much room for highlights, so they roll off rather than clip.
    """
    gain = 2**stops
    linear = gain * decode_srgb(np.linspace(0, 1, 2**16))
    if gain > 1:
        # This hyperbola leaves the knee with a slope of 1, and takes the sensor's white to 1.
        above, bend = (linear - _KNEE).clip(0), 1 / (1 - _KNEE) - 1 / (gain - _KNEE)
        linear = np.minimum(linear, _KNEE) + above / (1 + bend * above)
    return quantise(encode_srgb(linear), depth)
