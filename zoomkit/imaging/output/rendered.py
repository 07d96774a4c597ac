"""An enlarged picture as it is to be seen, and as a PNG or a TIFF."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image

from zoomkit.imaging.bayer import fill_frame
from zoomkit.imaging.isp import decode_srgb, encode_srgb, render_whole
from zoomkit.imaging.output.development import Development
from zoomkit.imaging.output.exif import Exif
from zoomkit.imaging.picture import Picture
from zoomkit.tiling import Box


def shown(
    zoomed: Picture, frame: Box, development: Development | None, scale: int, depth: type[np.uint8] | type[np.uint16]
) -> np.ndarray:
    """(H, W, 3), with square pixels. `frame` and `development` are the input's."""
    if development and development.exposure:
        gain = 2**development.exposure
        if zoomed.sensor:
            # Above 1 the gains clip as the ISP's do, and below 1 a clipped highlight must stay white.
            balance = tuple(each * max(gain, 1) for each in zoomed.sensor.white_balance)
            matrix = np.array(zoomed.sensor.matrix) * min(gain, 1)
            zoomed = replace(zoomed, sensor=zoomed.sensor.but(white_balance=balance, matrix=matrix))
        else:
            zoomed = Picture(np.stack([encode_srgb(decode_srgb(plane) * gain) for plane in zoomed.pixels]))
    planes = fill_frame(render_whole(zoomed, depth), frame.times(scale))
    pixels = cv2.merge(list(planes[development.crop.times(scale).index] if development else planes))
    if development and abs((aspect := development.pixel_aspect) - 1) > 1e-3:
        return cv2.resize(pixels, None, fx=max(aspect, 1), fy=max(1 / aspect, 1), interpolation=cv2.INTER_CUBIC)
    return pixels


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
