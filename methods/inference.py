"""The one call that pads, tiles and runs any method."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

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
from zoomkit.nets.resample import pad_mirrored
from zoomkit.settings import CELL_SIDE, CHANNELS
from zoomkit.tiling import Box, tiles

_ROUNDING = 5e-4  # An eighth of an 8-bit level.
SMALLEST = 8  # inputs and tiles have at least this many samples a side
_MOST_WHOLE_ON_CPU = 1_100_000  # In samples. A CPU that runs out of memory gives no second try.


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
    if contract.domain_in == "raw" and picture.sensor is None:
        raise UserError(f"{zoomer.method.facts.name} needs RAW input with these settings, and this is RGB.")
    tile = tile or usual_tile(contract, picture, zoomer.device)
    contract = with_multiple(zoomer, contract, picture)
    whole = padded_input(picture, contract, views).to(zoomer.device)
    factor, (height, width) = _factor(zoomer, contract), _samples(picture, contract)
    # TF32, or a free choice of algorithm, would make a result depend on the GPU and on the tile size.
    with torch.no_grad(), true_float32():
        whole, state = _adapt(zoomer.eval(), whole)
        findings = zoomer.findings(state)
        while True:
            is_tiled = max(whole.pixels.shape[2:]) > _round_up(tile, contract.multiple)
            contract = with_halo(zoomer, contract, picture) if is_tiled else contract
            try:
                output = _predict_tiles(zoomer, contract, whole, state, tile, factor)
                break
            except (RuntimeError, MemoryError) as fault:
                if tile <= SMALLEST or not is_too_large(fault):
                    raise
                tile //= 2
        error = _tiling_error(zoomer, contract, whole, state, output, tile) if check_tiling else 0
    output = output[0, :, : height * factor, : width * factor]
    if not all(plane.isfinite().all() for plane in output):
        raise ArithmeticError(f"{zoomer.method.facts.name} predicted values that are not finite")
    _check_range(zoomer.method.facts.name, output, whole.pixels[0, :, :height, :width].cpu())
    sensor = picture.sensor if contract.domain_out == "raw" else None
    return Zoomed(
        Picture(output.clamp_(0, 1).numpy(), sensor), tile, findings, error, is_tiled and contract.tiling == "blended"
    )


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
    with _probed(zoomer, contract, picture) as subject:
        return replace(contract, multiple=probing.size_multiple(*subject, contract.multiple))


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
        return whole, zoomer.adapt(replace(whole, pixels=whole.pixels.clone()))
    except RuntimeError as fault:
        if zoomer.device == torch.device("cpu") or not is_too_large(fault):
            raise
    warnings.warn(f"{zoomer.method.facts.name} does not fit this GPU on this input, and runs on the CPU", stacklevel=1)
    whole = whole.to(torch.device("cpu"))
    return whole, zoomer.cpu().adapt(replace(whole, pixels=whole.pixels.clone()))


def _check_range(name: str, output: Tensor, given: Tensor) -> None:
    """Clamping would hide an output that follows its input on another scale. One that is merely poor is let through."""
    if output.min() > -0.2 and output.max() < 4:
        return
    x, y = (F.adaptive_avg_pool2d(image, 8).mean(dim=0).flatten().double() for image in (given, output))
    follows = torch.corrcoef(torch.stack([x, y]))[0, 1] > 0.9
    is_in_8_bits = follows and y.mean() > 50 * x.mean() > 0
    is_centred = follows and (y - (2 * x - 1)).abs().mean() < 0.1
    if is_in_8_bits or is_centred:
        found = "0 to 255" if is_in_8_bits else "-1 to 1"
        raise WrongRange(f"{name} gives values from {found}, but images here run from 0 to 1: rescale its output.")


def padded_input(picture: Picture, contract: Contract, views: Sequence[View] = ()) -> Input:
    """In the contract's domain, and grown at the right and bottom to its multiple."""
    if contract.domain_in == "rgb":
        picture = Picture(render(picture))
    down, right = (_round_up(max(side, SMALLEST), contract.multiple) - side for side in picture.pixels.shape[1:])
    pixels = pad_mirrored(torch.tensor(picture.pixels)[None], 0, down, 0, right)
    whole = Input(pixels, picture.domain, (picture.sensor,) if picture.sensor else ())
    for view in views:
        if view.name in contract.views:
            whole = replace(whole, **view.as_fields(torch.from_numpy(view.pixels)[None], view.box))
    return whole


def _predict_tiles(zoomer: Zoomer, contract: Contract, whole: Input, state: Any, tile: int, factor: int) -> Tensor:
    height, width = whole.pixels.shape[2:]
    halo = _round_up(contract.halo or 0, contract.multiple)
    output = torch.zeros(1, CHANNELS[contract.domain_out], height * factor, width * factor)
    total = torch.zeros(output.shape[2:]) if contract.tiling == "blended" else None
    boxes = list(tiles(height, width, _round_up(tile, contract.multiple), halo))
    for count, (core, outer) in enumerate(boxes, start=1):
        piece = _predict_tile(zoomer, whole, state, outer)
        zoomer.progress("enlarge", count, len(boxes))
        core, outer = core.times(factor), outer.times(factor)
        if piece.shape != (expected := (*output.shape[:2], *outer.shape)):
            raise ValueError(f"{zoomer.method.facts.name} returned shape {tuple(piece.shape)}, not {expected}")
        if total is None:
            output[core.index] = piece[core.within(outer).index]
        else:
            weight = _feather(core, outer)
            output[outer.index] += weight * piece
            total[outer.index] += weight
    return output if total is None else output.div_(total)


def _predict_tile(zoomer: Zoomer, whole: Input, state: Any, box: Box) -> Tensor:
    overlap = whole.overlap and whole.overlap.within(box)
    return zoomer.predict(replace(whole, pixels=whole.pixels[box.index].clone(), overlap=overlap), state).float().cpu()


def _tiling_error(zoomer: Zoomer, contract: Contract, whole: Input, state: Any, output: Tensor, tile: int) -> float:
    """Predicts a small tile across the first seam again. Under exact tiling it must give the same pixels."""
    (height, width), tile = whole.pixels.shape[2:], _round_up(tile, contract.multiple)
    if contract.tiling != "exact" or max(height, width) <= tile:
        return 0
    top, left = (tile if side > tile else 0 for side in (height, width))
    core = Box.at(top, left, 0, 0).grown(_round_up(SMALLEST, contract.multiple), height, width)
    outer = core.grown(_round_up(contract.halo or 0, contract.multiple), height, width)
    factor = _factor(zoomer, contract)
    again = _predict_tile(zoomer, whole, state, outer)[core.within(outer).times(factor).index]
    error = (again.clamp(0, 1) - output[core.times(factor).index].clamp(0, 1)).abs().max().item()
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
