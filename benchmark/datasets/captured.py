"""Pairs made from two files, from a target alone by MATLAB's bicubic, or of an input alone."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmark.datasets.dataset import PairBuilder
from benchmark.datasets.pairs import Pair
from zoomkit.errors import UserError
from zoomkit.imaging import bayer, isp
from zoomkit.imaging.alignment.pair import align, judge
from zoomkit.imaging.files import read_picture
from zoomkit.imaging.images import in_common_colours, read_mask
from zoomkit.imaging.picture import Picture, quantise, to_unit
from zoomkit.imaging.resize import resize, undo_enlargement
from zoomkit.imaging.soundness import check_depth, check_not_flat, check_pair, stretched, without_soft_regions
from zoomkit.tiling import Box


class TwoFocalLengths(PairBuilder):
    """Two unaligned shots. The closer one is aligned to the wider, and becomes its target."""

    kind = "TwoViews"
    version = 2

    def make(self, files: tuple[Path, ...], scale: int) -> Pair:
        wide, close = in_common_colours(*map(read_as_described, files))
        found = align(wide, close, scale)
        check_pair(found.input, found.target, found.confidence)
        trust = without_soft_regions(found.confidence, found.input, found.target)
        return Pair(found.input, found.target, found.zoom, close, trust)


class AlreadyAligned(PairBuilder):
    """An input and a target that are aligned already."""

    kind = "Aligned"
    version = 2

    judged: bool = False  # real captures get a confidence map

    def make(self, files: tuple[Path, ...], scale: int) -> Pair:
        low, high = map(read_as_described, files)
        pair = _aligned(low, high, scale)
        if not self.judged:
            return pair
        assert pair.target is not None
        return replace(pair, confidence=without_soft_regions(judge(pair.input, pair.target), pair.input, pair.target))


class BicubicFromTarget(PairBuilder):
    """The classic benchmarks' input: the 8-bit target, cropped to the scale and reduced."""

    kind = "Reduced"
    version = 2

    def make(self, files: tuple[Path, ...], scale: int) -> Pair:
        (target,) = files
        return _reduced(read_as_described(target), scale)


class WithoutTarget(PairBuilder):
    """A picture that is itself the input."""

    kind = "WithoutTarget"

    bits: int | None = None

    @property
    def has_target(self) -> bool:
        return False

    def make(self, files: tuple[Path, ...], scale: int) -> Pair:
        picture = read_as_described(files[0], self.bits)
        return Pair(picture, None, scale, picture)


class AsDescribed(PairBuilder):
    """A target, perhaps after its input and before its mask, with the depth that the user gave."""

    kind = "Described"

    bits: int | None = None

    def make(self, files: tuple[Path, ...], scale: int) -> Pair:
        if len(files) == 1:
            return _reduced(read_as_described(files[0], self.bits), scale)
        low_file, high_file, *mask_files = files
        low, high = read_as_described(low_file, self.bits), read_as_described(high_file, self.bits)
        pair = _aligned(low, high, scale)
        return _masked(pair, high.frame, mask_files[0]) if mask_files else pair


def _masked(pair: Pair, frame: Box, file: Path) -> Pair:
    """`frame` is that of the target's own file."""
    assert pair.target is not None
    mask = read_mask(file)
    if mask.shape != frame.shape or frame.top or frame.left:
        raise UserError(f"{file} is not of its target's size, or that is a RAW file that does not start RGGB")
    mask = mask[Box(0, 0, *pair.target.size).index]
    return replace(pair, confidence=(bayer.pack(mask).min(axis=0) if pair.target.sensor else mask).astype(np.float32))


def whole_blocks(image: np.ndarray, side: int) -> np.ndarray:
    """Returns (C, H, W) less the last rows and columns that `side` does not divide."""
    return image[:, : image.shape[1] // side * side, : image.shape[2] // side * side]


def read_as_described(path: Path, bits: int | None = None) -> Picture:
    picture = read_picture(path)
    if bits:
        return stretched(picture, bits, path)
    check_depth(picture, path)
    return picture


def _aligned(low: Picture, whole: Picture, scale: int) -> Pair:
    low, whole = in_common_colours(low, whole)
    if low.domain != whole.domain:
        raise UserError("one file is RAW and the other is not")
    if low.size == whole.size and low.sensor is None:
        low = Picture(undo_enlargement(whole_blocks(low.pixels, scale), scale).clip(0, 1))
    elif any(side // scale != wanted for side, wanted in zip(whole.frame.shape, low.frame.shape, strict=True)):
        sizes = ("{1}x{0}".format(*picture.frame.shape) for picture in (whole, low))
        raise UserError("the target is {}, which is not {scale} times the input's {}".format(*sizes, scale=scale))
    low, high = _same_view(low, whole, scale)
    check_pair(low, high)
    return Pair(low, high, scale, whole)


def _reduced(whole: Picture, scale: int) -> Pair:
    if whole.sensor:
        raise UserError("only an RGB target can be reduced by bicubic")
    check_not_flat(whole)
    target = whole_blocks(whole.pixels, scale)
    low = to_unit(resize(quantise(target, np.uint8), *(side // scale for side in whole.size)))
    return Pair(Picture(low), Picture(target), scale, whole)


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
