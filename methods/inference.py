"""The one call that pads, tiles and runs any method."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from methods.facts import Contract
from methods.interface import Findings, Input, Zoomer
from zoomkit.errors import UserError
from zoomkit.imaging.alignment.tele import Tele
from zoomkit.imaging.isp import render
from zoomkit.imaging.picture import Picture
from zoomkit.nets.resample import pad_mirrored
from zoomkit.tiling import Box, tiles

SMALLEST = 8  # inputs and tiles have at least this many samples a side


@dataclass(frozen=True)
class Zoomed:
    picture: Picture
    tile: int  # it is halved for as long as memory runs out
    findings: Findings


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def zoom(zoomer: Zoomer, contract: Contract, picture: Picture, tile: int, tele: Tele | None = None) -> Zoomed:
    if contract.domain_in == "raw" and picture.sensor is None:
        raise UserError(f"{zoomer.method.facts.name} needs RAW input with these settings, and this is RGB.")
    whole = padded_input(picture, contract, tele).to(zoomer.device)
    cell_in, cell_out = (2 if domain == "raw" else 1 for domain in (contract.domain_in, contract.domain_out))
    factor, (height, width) = zoomer.scale * cell_in // cell_out, (side // cell_in for side in picture.size)
    # TF32, or a free choice of algorithm, would make a result depend on the GPU and on the tile size.
    with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        state = zoomer.eval().adapt(replace(whole, pixels=whole.pixels.clone()))
        findings = zoomer.findings(state)
        while True:
            try:
                output = _predict_tiles(zoomer, contract, whole, state, tile, factor)
                break
            except (torch.OutOfMemoryError, MemoryError):
                if tile <= SMALLEST:
                    raise
                tile //= 2
    output = output[0, :, : height * factor, : width * factor]
    if not all(plane.isfinite().all() for plane in output):
        raise ArithmeticError(f"{zoomer.method.facts.name} predicted values that are not finite")
    sensor = picture.sensor if contract.domain_out == "raw" else None
    return Zoomed(Picture(output.clamp_(0, 1).numpy(), sensor), tile, findings)


def padded_input(picture: Picture, contract: Contract, tele: Tele | None = None) -> Input:
    """In the contract's domain, and grown at the right and bottom to its multiple."""
    if contract.domain_in == "rgb":
        picture = Picture(render(picture))
    down, right = (_round_up(max(side, SMALLEST), contract.multiple) - side for side in picture.pixels.shape[1:])
    pixels = pad_mirrored(torch.tensor(picture.pixels)[None], 0, down, 0, right)
    whole = Input(pixels, picture.domain, (picture.sensor,) if picture.sensor else ())
    return (
        replace(whole, tele=torch.from_numpy(tele.pixels)[None], overlap=tele.box) if contract.tele and tele else whole
    )


def _predict_tiles(zoomer: Zoomer, contract: Contract, whole: Input, state: Any, tile: int, factor: int) -> Tensor:
    height, width = whole.pixels.shape[2:]
    halo = _round_up(contract.halo, contract.multiple)
    output = torch.zeros(1, 4 if contract.domain_out == "raw" else 3, height * factor, width * factor)
    total = torch.zeros(output.shape[2:]) if contract.tiling == "blended" else None
    boxes = list(tiles(height, width, _round_up(tile, contract.multiple), halo))
    for count, (core, outer) in enumerate(boxes, start=1):
        overlap = whole.overlap and whole.overlap.within(outer)
        piece = zoomer.predict(replace(whole, pixels=whole.pixels[outer.index].clone(), overlap=overlap), state)
        piece = piece.float().cpu()
        zoomer.progress("enlarge", count, len(boxes))
        core, outer = core.times(factor), outer.times(factor)
        if piece.shape != (expected := (*output.shape[:2], *outer.shape)):
            raise ValueError(f"{zoomer.method.facts.name} returned shape {tuple(piece.shape)}, not {expected}")
        if total is None:
            output[core.index] = piece[core.within(outer).index]
        else:
            weight = _feather(outer)
            output[outer.index] += weight * piece
            total[outer.index] += weight
    return output if total is None else output.div_(total)


def _feather(box: Box) -> Tensor:
    """Weights that rise from a tile's edges, so that neighbours fade into each other."""
    rows, columns = (torch.minimum(torch.arange(n), torch.arange(n).flip(0)) + 0.5 for n in box.shape)
    return rows[:, None] * columns


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
