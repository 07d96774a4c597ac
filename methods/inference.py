"""The one call that pads, tiles and runs any method."""

import math
import pickle
import random
import warnings
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from methods import probing
from methods.facts import USUAL_TILE, Contract
from methods.interface import Findings, Input, Zoomer
from zoomkit.device_choice import is_cpu_chosen
from zoomkit.errors import UserError, WrongRange
from zoomkit.imaging.isp import render
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.views import View
from zoomkit.nets.limits import is_too_large
from zoomkit.nets.precision import true_float32
from zoomkit.settings import CELL_SIDE, CHANNELS
from zoomkit.tiling import Box, tiles

T = TypeVar("T")
_ROUNDING = 5e-4  # An eighth of an 8-bit level.
SMALLEST = 8  # inputs and tiles have at least this many samples a side
_MOST_WHOLE_ON_CPU = 1_100_000  # In samples. A CPU that runs out of memory gives no second try.
_multiples = WeakKeyDictionary[Zoomer, dict[Contract, int]]()  # Those that have been measured.


@dataclass(frozen=True)
class Zoomed:
    picture: Picture
    tile: int  # it is halved for as long as memory runs out
    findings: Findings
    tiling_error: float = 0  # How far another tile gave other pixels, if that was checked and is more than rounding.
    is_blended: bool = False  # Whether it was put together from tiles that are not exact.


def best_device() -> torch.device:
    """Apple's MPS is never chosen: it has no float64, which solves and scores need."""
    return torch.device("cuda" if not is_cpu_chosen() and torch.cuda.is_available() else "cpu")


def zoom(
    zoomer: Zoomer,
    contract: Contract,
    picture: Picture,
    tile: int | None,
    views: Sequence[View] = (),
    check_tiling: bool = False,
) -> Zoomed:
    """With no `tile`, an image is run whole if it fits and tiles would change the result."""
    with _adapted(zoomer, contract, picture, tile, views) as work:
        findings = zoomer.findings(work.state)
        output = work.hand_to(work.put_together)
        error = _tiling_error(zoomer, work.contract, work.whole, work.state, output, work.tile) if check_tiling else 0
    sensor = picture.sensor if contract.domain_out == "raw" else None
    is_blended = work.is_tiled and work.contract.tiling == "blended"
    return Zoomed(Picture(output.numpy(), sensor), work.tile, findings, error, is_blended)


def zoom_in_pieces(
    zoomer: Zoomer,
    contract: Contract,
    picture: Picture,
    tile: int,
    views: Sequence[View],
    take: Callable[[Iterator[tuple[Box, np.ndarray]]], T],
) -> T:
    """As `zoom`, but the output is never in memory as a whole. Returns what `take` makes of its pieces (C, h, w).

    They come with their places, row by row. If memory runs out, `take` is called afresh with smaller ones.
    """
    with _adapted(zoomer, contract, picture, tile, views) as work:
        return work.hand_to(take)


@dataclass
class _Work:
    """A method that has seen its whole input."""

    zoomer: Zoomer
    contract: Contract
    picture: Picture
    whole: Input
    state: Any
    tile: int

    @property
    def is_tiled(self) -> bool:
        return max(self.whole.pixels.shape[2:]) > _round_up(self.tile, self.contract.multiple)

    @property
    def frame(self) -> Box:
        """The output's planes, without what the input's padding adds."""
        return Box(0, 0, *_samples(self.picture, self.contract)).times(_factor(self.zoomer, self.contract))

    def hand_to(self, take: Callable[[Iterator[tuple[Box, np.ndarray]]], T]) -> T:
        while True:
            if self.is_tiled:
                self.contract = with_halo(self.zoomer, self.contract, self.picture)
            ranges = _Ranges()
            try:
                result = take(self._pieces(ranges))
                break
            except (RuntimeError, MemoryError) as fault:
                if self.tile <= SMALLEST or not is_too_large(fault):
                    raise
                self.tile //= 2
        ranges.check(self.zoomer.method.facts.name)
        return result

    def put_together(self, pieces: Iterator[tuple[Box, np.ndarray]]) -> Tensor:
        output = torch.empty(CHANNELS[self.contract.domain_out], *self.frame.shape)
        for box, piece in pieces:
            output[box.index] = torch.from_numpy(piece)
        return output

    def _pieces(self, ranges: "_Ranges") -> Iterator[tuple[Box, np.ndarray]]:
        zoomer, factor = self.zoomer, _factor(self.zoomer, self.contract)
        for padded, piece in _predict_tiles(zoomer, self.contract, self.whole, self.state, self.tile, factor):
            if min((box := padded.clipped(self.frame)).shape):
                piece = piece[box.within(padded).index]
                if not ranges.add(_as_floats(self.whole.pixels[0][box.over(factor).index]).cpu(), piece):
                    raise ArithmeticError(f"{zoomer.method.facts.name} predicted values that are not finite")
                yield box, piece.clamp(0, 1).numpy()


@contextmanager
def _adapted(
    zoomer: Zoomer, contract: Contract, picture: Picture, tile: int | None, views: Sequence[View]
) -> Iterator[_Work]:
    if contract.domain_in == "raw" and picture.sensor is None:
        raise UserError(f"{zoomer.method.facts.name} needs RAW input with these settings, and this is RGB.")
    tile = tile or usual_tile(contract, picture, zoomer.device)
    contract = with_multiple(zoomer, contract, picture)
    whole = padded_input(picture, contract, views).to(zoomer.device)
    # TF32, or a free choice of algorithm, would make a result depend on the GPU and on the tile size.
    with torch.no_grad(), true_float32():
        whole, state = _adapt(zoomer.eval(), whole)
        yield _Work(zoomer, contract, picture, whole, state, tile)


def usual_tile(contract: Contract, picture: Picture, device: torch.device, otherwise: int = USUAL_TILE) -> int:
    """The memory for matching a view grows with the square of a tile's area, so such methods are always tiled."""
    height, width = _samples(picture, contract)
    is_exact = contract.halo is not None and contract.tiling == "exact"
    if is_exact or contract.views or (device.type == "cpu" and height * width > _MOST_WHOLE_ON_CPU):
        return otherwise
    return max(height, width, SMALLEST)


def with_multiple(zoomer: Zoomer, contract: Contract, picture: Picture) -> Contract:
    """A contract that leaves its halo to be measured gets its size multiple measured too."""
    if contract.halo is not None:
        return contract
    if contract.views:
        name = zoomer.method.facts.name
        raise UserError(f"{name} takes a {contract.views[0]} view, so its halo cannot be measured: define `halo`.")
    known = _multiples.setdefault(zoomer, {})
    if not (multiple := known.get(contract)):
        before = _random_state()
        with _probed(zoomer, contract, picture) as subject:
            multiple = probing.size_multiple(*subject, contract.multiple)
        if _random_state() == before:  # Otherwise a later image would be given other random numbers than the first.
            known[contract] = multiple
    return replace(contract, multiple=multiple)


def _random_state() -> bytes:
    """Of the generators that a probe does not put back."""
    return pickle.dumps((random.getstate(), np.random.get_state()))


def with_halo(zoomer: Zoomer, contract: Contract, picture: Picture) -> Contract:
    """For a contract whose multiple is known."""
    if contract.halo is not None:
        return contract
    with _probed(zoomer, contract, picture) as subject:
        halo = probing.exact_halo(*subject, contract.multiple)
    if halo is None:
        return replace(contract, halo=probing.BLENDED_HALO, tiling="blended")
    return replace(contract, halo=halo)


@contextmanager
def _probed(zoomer: Zoomer, contract: Contract, picture: Picture) -> Iterator[tuple[probing.Network, int, int]]:
    """The method as a function of pixels, with its channels and the factor by which it enlarges its planes."""
    sensors = (picture.sensor,) if picture.sensor and contract.domain_in == "raw" else ()

    def network(pixels: Tensor) -> Tensor:
        tile = Input(pixels.clone().to(zoomer.device), contract.domain_in, sensors)
        return zoomer.eval().predict(tile, zoomer.adapt(tile))

    with torch.no_grad(), true_float32(), torch.random.fork_rng(devices=[]):
        yield network, CHANNELS[contract.domain_in], _factor(zoomer, contract)


def _factor(zoomer: Zoomer, contract: Contract) -> int:
    return zoomer.scale * CELL_SIDE[contract.domain_in] // CELL_SIDE[contract.domain_out]


def _samples(picture: Picture, contract: Contract) -> list[int]:
    """Returns the height and width of the planes that the method is given."""
    return [side // CELL_SIDE[contract.domain_in] for side in picture.size]


def _adapt(zoomer: Zoomer, whole: Input) -> tuple[Input, Any]:
    """It needs the whole input, so it cannot be tiled. If the GPU is too small, the method moves to the CPU."""
    try:
        return whole, zoomer.adapt(replace(whole, pixels=_as_floats(whole.pixels)))
    except RuntimeError as fault:
        if zoomer.device == torch.device("cpu") or not is_too_large(fault):
            raise
    warnings.warn(f"{zoomer.method.facts.name} does not fit this GPU on this input, and runs on the CPU", stacklevel=1)
    whole = whole.to(torch.device("cpu"))
    return whole, zoomer.cpu().adapt(replace(whole, pixels=_as_floats(whole.pixels)))


def _as_floats(pixels: Tensor) -> Tensor:
    """A copy, which a method may write to."""
    return pixels.clone() if pixels.is_floating_point() else pixels.float().div_(torch.iinfo(pixels.dtype).max)


class _Ranges:
    """Clamping would hide an output that follows its input on another scale. One that is merely poor is let through."""

    def __init__(self) -> None:
        self.least, self.most = math.inf, -math.inf
        # Each piece adds 64 means of its input and of its output. Small tensors would fragment the heap between tiles.
        self.given, self.output = array("f"), array("f")

    def add(self, given: Tensor, output: Tensor) -> bool:
        """Returns whether the output is finite."""
        least, most = output.amin().item(), output.amax().item()
        self.least, self.most = min(self.least, least), max(self.most, most)
        for means, image in ((self.given, given), (self.output, output)):
            means.extend(F.adaptive_avg_pool2d(image, 8).mean(dim=0).flatten().tolist())
        return math.isfinite(least) and math.isfinite(most)

    def check(self, name: str) -> None:
        if self.least > -0.2 and self.most < 4:
            return
        x, y = means = torch.tensor([self.given, self.output], dtype=torch.float64)
        follows = torch.corrcoef(means)[0, 1] > 0.9
        is_in_8_bits = follows and self.most >= 4 and y.mean() > 50 * x.mean() > 0
        # The two scales meet at white, so on a bright picture a right output is near both.
        from_centred, from_usual = (y - (2 * x - 1)).abs().mean(), (y - x).abs().mean()
        is_centred = follows and self.least <= -0.2 and from_centred < 0.1 and from_centred < from_usual / 4
        if is_in_8_bits or is_centred:
            found = "0 to 255" if is_in_8_bits else "-1 to 1"
            raise WrongRange(f"{name} gives values from {found}, but images here run from 0 to 1: rescale its output.")


def padded_input(picture: Picture, contract: Contract, views: Sequence[View] = ()) -> Input:
    """In the contract's domain, and grown at the right and bottom to its multiple."""
    if contract.domain_in == "rgb":
        picture = Picture(render(picture))
    down, right = (_round_up(max(side, SMALLEST), contract.multiple) - side for side in picture.pixels.shape[1:])
    pixels = torch.from_numpy(
        np.ascontiguousarray(np.pad(picture.pixels, ((0, 0), (0, down), (0, right)), "symmetric"))
    )[None]
    whole = Input(pixels, picture.domain, (picture.sensor,) if picture.sensor else ())
    for view in views:
        if view.name in contract.views:
            whole = replace(whole, **view.as_fields(torch.from_numpy(view.pixels)[None], view.box))
    return whole


def _predict_tiles(
    zoomer: Zoomer, contract: Contract, whole: Input, state: Any, tile: int, factor: int
) -> Iterator[tuple[Box, Tensor]]:
    """Yields the output's pieces (C, h, w) with their places, row by row."""
    height, width = whole.pixels.shape[2:]
    halo = _round_up(contract.halo or 0, contract.multiple)
    boxes = list(tiles(height, width, _round_up(tile, contract.multiple), halo))
    blender = _Blender(halo * factor, height * factor, width * factor)
    for count, (core, outer) in enumerate(boxes, start=1):
        piece = _predict_tile(zoomer, whole, state, outer)
        zoomer.progress("enlarge", count, len(boxes))
        core, outer = core.times(factor), outer.times(factor)
        if piece.shape != (expected := (1, CHANNELS[contract.domain_out], *outer.shape)):
            raise ValueError(f"{zoomer.method.facts.name} returned shape {tuple(piece.shape)}, not {expected}")
        if contract.tiling == "blended":
            yield blender.add(core, outer, piece[0])
        else:
            yield core, piece[0][core.within(outer).index]


class _Blender:
    """The weighted mean of overlapping tiles. It keeps only the sums where a later tile will add to them."""

    def __init__(self, halo: int, height: int, width: int) -> None:
        self.halo, self.height, self.width = halo, height, width
        self.waiting: dict[tuple[int, int], list[Tensor]] = defaultdict(list)  # By the corner of that tile's core.

    def add(self, core: Box, outer: Box, piece: Tensor) -> tuple[Box, Tensor]:
        """Returns the part of the output that this tile completes, which may be empty."""
        weight = _feather(core, outer)
        sums = torch.cat([weight * piece, weight[None]])
        for earlier in self.waiting.pop((core.top, core.left), ()):
            sums[:, : earlier.shape[1], : earlier.shape[2]] += earlier
        bottom = self.height if core.bottom == self.height else max(core.bottom - self.halo, 0)
        right = self.width if core.right == self.width else max(core.right - self.halo, 0)
        done = Box(outer.top, outer.left, bottom, right)
        rows, columns = done.shape
        self.waiting[core.top, core.right].append(sums[:, :, columns:].clone())
        self.waiting[core.bottom, core.left].append(sums[:, rows:, :columns].clone())
        return done, sums[:-1, :rows, :columns] / sums[-1, :rows, :columns]


def _predict_tile(zoomer: Zoomer, whole: Input, state: Any, box: Box) -> Tensor:
    overlap = whole.overlap and whole.overlap.within(box)
    return (
        zoomer.predict(replace(whole, pixels=_as_floats(whole.pixels[box.index]), overlap=overlap), state).float().cpu()
    )


def _tiling_error(zoomer: Zoomer, contract: Contract, whole: Input, state: Any, output: Tensor, tile: int) -> float:
    """Predicts a small tile across the first seam again. Under exact tiling it must give the same pixels."""
    (height, width), tile = whole.pixels.shape[2:], _round_up(tile, contract.multiple)
    if contract.tiling != "exact" or max(height, width) <= tile:
        return 0
    top, left = (tile if side > tile else 0 for side in (height, width))
    core = Box.at(top, left, 0, 0).grown(_round_up(SMALLEST, contract.multiple), height, width)
    outer = core.grown(_round_up(contract.halo or 0, contract.multiple), height, width)
    factor = _factor(zoomer, contract)
    seen = core.times(factor).clipped(Box(0, 0, *output.shape[1:]))
    again = _predict_tile(zoomer, whole, state, outer)[seen.within(outer.times(factor)).index]
    error = (again.clamp(0, 1) - output[seen.index]).abs().max().item()
    return error if error > _ROUNDING else 0


def _feather(core: Box, outer: Box) -> Tensor:
    """Weights that rise from a tile's edges, so that neighbours fade into each other.

    The outer third of the halo has no weight, since a network's own padding rings there.
    """
    kept = core.within(outer)

    def ramp(length: int, start: int, end: int) -> Tensor:
        places = torch.arange(length) + 0.5
        return torch.minimum(places - start // 3, places.flip(0) - (length - end) // 3).clamp(min=0)

    return ramp(outer.shape[0], kept.top, kept.bottom)[:, None] * ramp(outer.shape[1], kept.left, kept.right)


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
