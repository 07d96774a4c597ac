"""Pixels together with what is needed to render them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from zoomkit.settings import Domain, Settings
from zoomkit.tiling import Box

Cfa = Literal["RGGB", "GRBG", "GBRG", "BGGR"]
Triple = tuple[float, float, float]
Matrix = tuple[Triple, Triple, Triple]
IDENTITY: Matrix = ((1, 0, 0), (0, 1, 0), (0, 0, 1))


class Sensor(Settings):
    """What a RAW file says of its pixels. `cfa` and the levels describe the file, not the packed planes."""

    cfa: Cfa
    black: tuple[float, float, float, float]  # the 2x2 cell, row by row
    white: float
    white_balance: Triple  # gains for R, G and B; the least is 1
    matrix: Matrix  # white-balanced camera RGB to linear sRGB; rows sum to 1
    colour: bool = True  # False if the balance and matrix are unknown, so that no rendering is meaningful

    @property
    def plane_gains(self) -> tuple[float, float, float, float]:
        red, green, blue = self.white_balance
        return red, green, green, blue


@dataclass(frozen=True)
class Picture:
    """Float32 pixels in [0, 1], upright.

    With a sensor: (4, H/2, W/2), the linear planes R, G, G, B of an RGGB mosaic, not white-balanced.
    Without: (3, H, W), sRGB. On their way to `methods.inference`, these may also be uint8 or uint16, to save memory.
    """

    pixels: np.ndarray
    sensor: Sensor | None = None
    cut_from: Box | None = None  # the file's own image in this picture's pixels, if lines were cut to make it RGGB
    profile: bytes | None = None  # An RGB file's ICC profile. The pixels are as stored, and have not been converted.

    @property
    def domain(self) -> Domain:
        return "rgb" if self.sensor is None else "raw"

    @property
    def cell(self) -> int:
        """Image pixels per sample of a plane, along one axis."""
        return 1 if self.sensor is None else 2

    @property
    def size(self) -> tuple[int, int]:
        """Height and width in image pixels."""
        return self.pixels.shape[1] * self.cell, self.pixels.shape[2] * self.cell

    @property
    def frame(self) -> Box:
        return self.cut_from or Box(0, 0, *self.size)


def quantise(pixels: np.ndarray, dtype: type[np.uint8] | type[np.uint16]) -> np.ndarray:
    """[0, 1] to the type's whole range. Halves round up, as in MATLAB."""
    scaled = np.clip(pixels, 0, 1)
    scaled *= np.iinfo(dtype).max
    scaled += 0.5
    return scaled.astype(dtype)


def to_unit(pixels: np.ndarray) -> np.ndarray:
    """An unsigned integer type's whole range to float32 in [0, 1]."""
    return np.divide(pixels, np.iinfo(pixels.dtype).max, dtype=np.float32)
