"""The shuffled degradation of Zhang et al., "Designing a Practical Degradation Model", ICCV 2021.

Its step of camera noise is left out, since the released code does nothing there without a model of an ISP.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from zoomkit.degradations.jpeg import through_libjpeg
from zoomkit.degradations.kernels import gaussian
from zoomkit.degradations.operations import beside, filtered, happens, normal_like, pick, pick_side
from zoomkit.degradations.recipes import Bsrgan

# The first of the two resizes is by a random factor, and the second is to the input's size.
_STEPS = ("blur", "blur", "resize", "resize", "noise", "jpeg")
_MODES = ("bilinear", "bicubic", "area")
_DECIMATION_SIDE = 25


def degrade(recipe: Bsrgan, targets: Tensor, scale: int, rngs: Sequence[np.random.Generator]) -> Tensor:
    return torch.cat([_degrade_one(recipe, image[None], scale, rng) for image, rng in zip(targets, rngs, strict=True)])


def _degrade_one(recipe: Bsrgan, image: Tensor, scale: int, rng: np.random.Generator) -> Tensor:
    size, is_reduced = [side // scale for side in image.shape[2:]], False
    if scale == 4 and happens(rng, recipe.halving_prob):
        image, scale = _halved(image, rng), 2
    for step in rng.permutation(_STEPS):
        if step == "blur":
            image = filtered(image, [_draw_kernel(recipe, scale, rng)])
        elif step == "resize" and is_reduced:
            image = resized(image, size, pick(rng, _MODES))
        elif step == "resize":
            image, is_reduced = _reduced(recipe, image, scale, rng), True
        elif step == "noise":
            image = (image + _noise(recipe, image, rng)).clamp(0, 1)
        elif happens(rng, recipe.jpeg_prob):
            image = through_libjpeg(image, _whole_number(recipe.jpeg_range, rng))
    return through_libjpeg(image, _whole_number(recipe.jpeg_range, rng))


def resized(image: Tensor, size: Sequence[int], mode: str) -> Tensor:
    """As OpenCV does it. Its `area` weighs each pixel by how much of it is covered, which torch's does not."""
    if mode != "area":
        return F.interpolate(image, list(size), mode=mode).clamp(0, 1)
    rows, columns = (beside(image, _coverage(*sides)) for sides in zip(image.shape[2:], size, strict=True))
    return rows @ image @ columns.T


def _coverage(before: int, after: int) -> np.ndarray:
    edges = np.linspace(0, before, after + 1)[:, None]
    return np.diff((edges - np.arange(before)).clip(0, 1), axis=0) * after / before


def _halved(image: Tensor, rng: np.random.Generator) -> Tensor:
    size = [side // 2 for side in image.shape[2:]]
    if happens(rng, 0.5):
        return resized(image, size, pick(rng, _MODES))
    return F.interpolate(image, size, mode="bicubic", antialias=True).clamp(0, 1)


def _reduced(recipe: Bsrgan, image: Tensor, scale: int, rng: np.random.Generator) -> Tensor:
    if not happens(rng, recipe.decimation_prob):
        factor = rng.uniform(1, 2 * scale)
        return resized(image, [int(side / factor) for side in image.shape[2:]], pick(rng, _MODES))
    sigma = rng.uniform(0.1, 0.6 * scale)
    blurred = filtered(image, [gaussian(_DECIMATION_SIDE, sigma, sigma)])
    # A bilinear resize samples the middle of each block, as shifting the kernel and then decimating does.
    return resized(blurred, [side // scale for side in image.shape[2:]], "bilinear")


def _draw_kernel(recipe: Bsrgan, scale: int, rng: np.random.Generator) -> np.ndarray:
    side = pick_side(rng, recipe.kernel_range)
    if happens(rng, recipe.aniso_prob):
        sigma_x, sigma_y = np.sqrt(rng.uniform(0, np.dot(recipe.aniso_variance_limit, (1, scale)), 2))
        return gaussian(side, sigma_x, sigma_y, rng.uniform(0, np.pi))
    sigma = rng.uniform(0, np.dot(recipe.iso_sigma_limit, (1, scale)))
    return gaussian(side, sigma, sigma)


def _noise(recipe: Bsrgan, image: Tensor, rng: np.random.Generator) -> Tensor:
    kind = pick(rng, ("colour", "grey", "correlated"), recipe.noise_prob)
    if kind != "correlated":
        sigma = _whole_number(recipe.noise_range, rng) / 255
        return sigma * normal_like(image[:, :1] if kind == "grey" else image, rng)
    axes = np.linalg.svd(rng.random((3, 3)))[0]
    variances, directions = np.linalg.eigh(np.abs(axes.T @ np.diag(rng.random(3)) @ axes))
    mixing = directions * np.sqrt(np.abs(variances)) * recipe.noise_range[1] / 255
    return torch.einsum("oc,bchw->bohw", beside(image, mixing), normal_like(image, rng))


def _whole_number(ends: tuple[float, float], rng: np.random.Generator) -> int:
    return int(rng.integers(round(ends[0]), round(ends[1]), endpoint=True))
