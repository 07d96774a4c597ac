"""Pairs made from two files, or from a target alone by MATLAB's bicubic."""

from pathlib import Path

import numpy as np

from benchmark.datasets.dataset import PairBuilder
from benchmark.datasets.pairs import Pair, signature
from zoomkit.errors import UserError
from zoomkit.imaging import bayer, isp
from zoomkit.imaging.alignment.pair import align, judge
from zoomkit.imaging.files import read_picture
from zoomkit.imaging.picture import Picture, quantise, to_unit
from zoomkit.imaging.resize import resize, undo_enlargement
from zoomkit.tiling import Box


class WideAndTele(PairBuilder):
    """A wide and a tele view, to be aligned."""

    kind = "TwoViews"

    def make(self, files: tuple[Path, ...], scale: int) -> Pair:
        wide, tele = map(read_picture, files)
        found = align(wide, tele, scale)
        return Pair(found.input, found.target, found.zoom, signature(tele), found.confidence)


class AlreadyAligned(PairBuilder):
    """An input and a target that are aligned already."""

    kind = "Aligned"

    judged: bool = False  # real captures get a confidence map

    def make(self, files: tuple[Path, ...], scale: int) -> Pair:
        low, whole = map(read_picture, files)
        if low.domain != whole.domain:
            raise UserError("one file is RAW and the other is not")
        if low.size == whole.size and low.sensor is None:
            height, width = (side // scale for side in low.size)
            stored = low.pixels[:, : height * scale, : width * scale]
            low = Picture(undo_enlargement(stored, scale).clip(0, 1))
        elif any(side // scale != wanted for side, wanted in zip(whole.frame.shape, low.frame.shape, strict=True)):
            sizes = ("{1}x{0}".format(*picture.frame.shape) for picture in (whole, low))
            raise UserError("the target is {}, which is not {scale} times the input's {}".format(*sizes, scale=scale))
        low, high = _same_view(low, whole, scale)
        return Pair(low, high, scale, signature(whole), judge(low, high) if self.judged else None)


def _same_view(low: Picture, high: Picture, scale: int) -> tuple[Picture, Picture]:
    """Crop the target to the input's view. Reading may have cut a line from each mosaic to make it RGGB."""
    top, left = high.frame.top - scale * low.frame.top, high.frame.left - scale * low.frame.left
    if top < 0 or left < 0:  # the target lost a line that the input kept: start one cell further in
        low = Picture(low.pixels[:, 1:, 1:], low.sensor)
        top, left = top + 2 * scale, left + 2 * scale
    room = (high.size[0] - top, high.size[1] - left)
    height, width = (
        min(side, free // (scale * low.cell)) for side, free in zip(low.pixels.shape[1:], room, strict=True)
    )
    box = Box.at(top, left, height * scale * low.cell, width * scale * low.cell)
    if top % high.cell or left % high.cell:  # at an even scale the two CFA orders cannot both be RGGB
        pixels = bayer.pack(bayer.sample(isp.camera_rgb(high)[box.index])).clip(0, 1)
    else:
        pixels = high.pixels[box.over(high.cell).index]
    return Picture(low.pixels[:, :height, :width], low.sensor), Picture(pixels, low.sensor)


class BicubicFromTarget(PairBuilder):
    """The classic benchmarks' input: the 8-bit target, cropped to the scale and reduced."""

    kind = "Reduced"

    def make(self, files: tuple[Path, ...], scale: int) -> Pair:
        whole = read_picture(files[0])
        height, width = (side // scale for side in whole.size)
        target = whole.pixels[:, : height * scale, : width * scale]
        low = to_unit(resize(quantise(target, np.uint8), height, width))
        return Pair(Picture(low), Picture(target), scale, signature(whole))
