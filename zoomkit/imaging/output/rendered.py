"""An enlarged picture as it is to be seen, and as a PNG or a TIFF."""

from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image

from zoomkit.imaging.bayer import fill_frame
from zoomkit.imaging.isp import decode_srgb, encode_srgb, render_whole
from zoomkit.imaging.output.development import Development
from zoomkit.imaging.output.exif import Exif
from zoomkit.imaging.picture import Picture, quantise
from zoomkit.tiling import Box

_KNEE = 0.5  # Of white, in linear light.


def shown(
    zoomed: Picture, frame: Box, development: Development | None, scale: int, depth: type[np.uint8] | type[np.uint16]
) -> np.ndarray:
    """(H, W, 3), with square pixels. `frame` and `development` are the input's."""
    if development and development.exposure:
        rendered = _exposure_curve(development.exposure, depth)[render_whole(zoomed, np.uint16)]
    else:
        rendered = render_whole(zoomed, depth)
    planes = fill_frame(rendered, frame.times(scale))
    pixels = cv2.merge(list(planes[development.crop.times(scale).index] if development else planes))
    if development and abs((aspect := development.pixel_aspect) - 1) > 1e-3:
        return cv2.resize(pixels, None, fx=max(aspect, 1), fy=max(1 / aspect, 1), interpolation=cv2.INTER_CUBIC)
    return pixels


def _exposure_curve(stops: float, depth: type[np.uint8] | type[np.uint16]) -> np.ndarray:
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


def write_shown(path: Path, pixels: np.ndarray, profile: bytes | None, exif: Exif) -> None:
    """8 bits become a PNG, and 16 a TIFF."""
    if pixels.dtype == np.uint8:
        Image.fromarray(pixels).save(path, "PNG", icc_profile=profile, exif=exif.for_png() or b"", compress_level=1)
        return
    tags = [(*tag, True) for tag in exif.tiff_tags()]
    tifffile.imwrite(
        path,
        pixels,
        photometric="rgb",
        byteorder="<",
        iccprofile=profile,
        software="zoombench",
        metadata=None,
        extratags=tags,
    )
    exif.finish_tiff(path)
