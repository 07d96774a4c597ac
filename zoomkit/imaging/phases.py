"""Where a RAW input's samples lie on its target. There are two conventions, half a pixel of the mosaic apart at x2."""

from typing import Literal

import numpy as np

from zoomkit.imaging import bayer

# Under `bayer` the input is the mosaic of a sensor with larger pixels. Under `planes` each of the four planes was
# reduced as an image of its own, as in the NTIRE RAW challenges.
RawGeometry = Literal["bayer", "planes"]


def raw_phases(geometry: RawGeometry, scale: int) -> np.ndarray:
    """(4, 2): the row and column in each enlarged plane on which sample (0, 0) of the input is centred."""
    return bayer.phases("raw", scale) if geometry == "bayer" else np.full((4, 2), (scale - 1) / 2)
