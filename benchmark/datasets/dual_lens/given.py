"""Pairs whose makers have aligned the target and placed the tele view."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmark.datasets.captured import AlreadyAligned
from benchmark.datasets.dataset import PairBuilder
from benchmark.datasets.pairs import Pair
from zoomkit.errors import UserError
from zoomkit.imaging.alignment.tele import Tele
from zoomkit.imaging.files import read_picture
from zoomkit.tiling import Box

_MOST_ERROR = 2 / 255  # The mean difference between the input's centre and the place where it is found.


class GivenTele(Tele):
    def margin(self, input: np.ndarray) -> int:
        """The sets' authors score everything outside the box as the corner, whatever the parallax."""
        return 0


class PlacedTele(PairBuilder):
    """An `AlignedTriple`. No picture is resampled, and every pixel is scored."""

    kind = "PlacedTele"

    centre: Box | None = None  # In the target's pixels.
    # A view of everything is cut to the middle half of each side, so that validation has a corner as the test does.
    only_middle: bool = False

    def make(self, files: tuple[Path, ...], scale: int) -> Pair:
        pair, tele = AlreadyAligned().make(files[:2], scale), read_picture(files[2])
        if pair.input.sensor or tele.sensor:
            raise UserError("these sets are RGB, and a file is RAW")
        whole = Box(0, 0, *pair.input.size)
        box = self._box(pair.input.pixels, files[3:], scale) or whole
        if box.clipped(whole) != box:
            raise UserError("its centre box reaches beyond the target")
        shown = box.times(scale).shape
        if tele.size != (pair.whole.size if box == whole else shown):
            sizes = (f"{width}x{height}" for height, width in (tele.size, shown))
            raise UserError("the tele view is {}, and the part of the target that it is to show is {}".format(*sizes))
        kept = whole.middle(*(side // 2 for side in whole.shape)) if self.only_middle and box == whole else box
        return replace(pair, views=(GivenTele(tele.pixels[kept.within(box).times(scale).index], kept),))

    def _box(self, input: np.ndarray, input_centre: tuple[Path, ...], scale: int) -> Box | None:
        """Returns the part of the input that the tele view shows, unless that is all of it."""
        if self.centre is None:
            return _locate(input_centre[0], input) if input_centre else None
        if (box := self.centre.over(scale)).times(scale) != self.centre:
            raise UserError("its centre box cuts through pixels of the input")
        return box


def _locate(file: Path, input: np.ndarray) -> Box:
    """Returns the box of the input from which this picture was cut."""
    centre = read_picture(file).pixels
    if all(own <= side for own, side in zip(centre.shape, input.shape, strict=True)):
        level = centre[1].mean()  # Sums of squares about it keep their digits in float32.
        errors = cv2.matchTemplate(input[1] - level, centre[1] - level, cv2.TM_SQDIFF)
        top, left = np.unravel_index(errors.argmin(), errors.shape)
        box = Box.at(int(top), int(left), *centre.shape[1:])
        if abs(input[box.index] - centre).mean() <= _MOST_ERROR:
            return box
    raise UserError(f"{file} is no crop of its input, so its box must be given: see docs/dual-lens.md")
