"""Small crops of inputs, targets and predictions, for figures. The target alone decides where."""

from pathlib import Path

import cv2
import numpy as np

from benchmark.datasets.pairs import StoredPair, StoredPicture
from benchmark.store import atomic
from zoomkit.imaging.images import write_png
from zoomkit.imaging.picture import quantise, to_unit
from zoomkit.tiling import Box

_SIDE = 96  # in target pixels; a multiple of twice every scale


def most_detailed(pair: StoredPair, scale: int) -> Box:
    """The box of the input, in image pixels, whose target has the strongest confident gradients."""
    height, width = pair.record.size
    side = min(_SIDE // scale, height, width) // 2 * 2
    whole = Box(0, 0, height, width).times(scale)
    green = to_unit(np.load(pair.target.path, mmap_mode="r")[1])
    green = np.sqrt(green) if pair.record.sensor else green
    energy = np.hypot(cv2.Sobel(green, -1, 1, 0), cv2.Sobel(green, -1, 0, 1))
    energy, trust = (
        cv2.resize(plane, (width, height), interpolation=cv2.INTER_AREA) for plane in (energy, pair.confidence(whole))
    )
    totals = cv2.boxFilter(energy * trust, -1, (side, side), anchor=(0, 0))
    candidates = totals[: height - side + 1 : 2, : width - side + 1 : 2]
    top, left = np.unravel_index(candidates.argmax(), candidates.shape)
    return Box.at(2 * int(top), 2 * int(left), side, side)


def write_crop(path: Path, picture: StoredPicture, box: Box) -> None:
    with atomic(path) as scratch:
        write_png(scratch, quantise(picture.crop(box, "rgb"), np.uint8))
