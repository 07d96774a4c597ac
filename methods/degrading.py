"""Carrying out any degradation: on a batch of training crops, or on a whole picture for a fixed set."""

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from methods.catalogue import find_class, repository_of
from methods.provenance.scripts import as_its_own_program
from methods.remedies import place_of
from zoomkit.degradations import bsrgan, ntire_raw, real_esrgan
from zoomkit.degradations.operations import sharpened, to_levels
from zoomkit.degradations.recipes import Bsrgan, Degradation, NtireRaw, OwnFunction, RealEsrgan
from zoomkit.errors import UserError
from zoomkit.seeds import seeded

_ROUNDING = 0.5  # A user's input may overshoot by this much before it is clipped. More means another range.


def source_of(recipe: Degradation, targets: Tensor) -> Tensor:
    """Returns what the inputs are made from, which is the targets unless the recipe sharpens them."""
    return sharpened(targets) if isinstance(recipe, RealEsrgan) and recipe.gt_usm else targets


def degrade(recipe: Degradation, sources: Tensor, scale: int, rngs: Sequence[np.random.Generator]) -> Tensor:
    """(B, C, sh, sw) to (B, C, h, w), on the same device. An image's draw depends only on its own generator."""
    match recipe:
        case RealEsrgan():
            return real_esrgan.degrade(recipe, sources, scale, rngs)
        case Bsrgan():
            return bsrgan.degrade(recipe, sources, scale, rngs)
        case NtireRaw():
            return ntire_raw.degrade(recipe, sources, scale, rngs)
    function = find_class(recipe.function)
    with as_its_own_program(repository_of(recipe.function, is_network=False)):
        return torch.stack([_call(function, recipe, *each, scale) for each in zip(sources, rngs, strict=True)])


def _call(function: Callable[..., Any], recipe: OwnFunction, target: Tensor, rng: Any, scale: int) -> Tensor:
    """The global generators are seeded too, since research code draws from those."""
    name = f"the degradation {Path(recipe.function).name}"
    try:
        with seeded(int(rng.integers(2**32))):
            made = function(target.clone(), scale, rng, **recipe.args)
        made = torch.as_tensor(made.copy() if isinstance(made, np.ndarray) else made).detach().to(target)
    except Exception as error:  # It is the user's own code.
        raise UserError(f"{name} failed ({error!r}{place_of(error)}): see docs/degradations.md.") from error
    if made.shape != (wanted := (len(target), *(side // scale for side in target.shape[1:]))):
        raise UserError(f"{name} returned shape {tuple(made.shape)} at x{scale}, not {wanted}: correct it.")
    if not (made.isfinite().all() and -_ROUNDING < made.mean() < 1 + _ROUNDING):
        raise UserError(f"{name} returned values that are not finite, or far from 0 to 1: correct it.")
    return made.clamp(0, 1)


def degrade_picture(recipe: Degradation, target: np.ndarray, scale: int, seed: int, white: float) -> np.ndarray:
    """Returns the input (C, h, w), in whole levels up to `white`. The pixels and the seed decide it, and no name.

    It runs on one thread of the CPU, since JPEG would turn another rounding into another picture.
    """
    pixels, threads = np.ascontiguousarray(target, np.float32), torch.get_num_threads()
    rng = np.random.default_rng([seed, zlib.crc32(pixels.data)])
    torch.set_num_threads(1)
    try:
        return to_levels(degrade(recipe, source_of(recipe, torch.tensor(pixels)[None]), scale, [rng]), white)[0].numpy()
    finally:
        torch.set_num_threads(threads)
