"""Noticing that given weights were trained with white at 255 and are run with white at 1, or the reverse."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from zoomkit.imaging import bayer
from zoomkit.imaging.resize import reduce_bayer, resize
from zoomkit.settings import Domain

_INPUT_SIDE, _DISCS = 64, 400
_FAR_BETTER = 1.5  # In decibels.


def misfit(network: Callable[[Tensor], Tensor], white: int, domain: Domain, scale: int) -> str:
    """Says if the other range suits a network far better. The network takes and gives pixels from 0 to 1."""
    other = 255 // white
    low, target = _example(domain, scale)
    try:
        ours, theirs = (_psnr(network(low * gain) / gain, target) for gain in (1, other / white))
    except Exception:  # A network may refuse the other range or this size. Its real inputs will show any true fault.
        return ""
    if not theirs > ours + _FAR_BETTER:
        return ""
    return f"run with `range: {white}`, though `range: {other}` fits its weights {theirs - ours:.0f} dB better"


def _psnr(output: Tensor, target: Tensor) -> float:
    return -10 * (output.cpu().nan_to_num().clamp(0, 1) - target).square().mean().log10().item()


def _example(domain: Domain, scale: int) -> tuple[Tensor, Tensor]:
    """An input and its target. Discs of all sizes that cover each other have about a photograph's edges."""
    rng, side = np.random.default_rng(0), _INPUT_SIDE * scale
    (down, across), scene = np.ogrid[:side, :side], np.full((3, side, side), 0.5, np.float32)
    for radius in side * np.geomspace(0.3, 0.02, _DISCS):
        row, column = rng.uniform(0, side, 2)
        colour = rng.uniform(0.2, 0.8) + rng.uniform(-0.1, 0.1, (3, 1))
        scene[:, (down - row) ** 2 + (across - column) ** 2 < radius**2] = colour
    target = bayer.pack(bayer.sample(scene)) if domain == "raw" else scene
    low = reduce_bayer(target, scale) if domain == "raw" else resize(target, _INPUT_SIDE, _INPUT_SIDE)
    return torch.tensor(low)[None], torch.tensor(target)[None]
