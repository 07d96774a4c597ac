"""The second-order degradation of Wang et al., "Real-ESRGAN", ICCV Workshops 2021.

Each image draws its own resizes, so no queue is needed to mix batches.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from zoomkit.degradations import kernels
from zoomkit.degradations.jpeg import imitated_jpeg
from zoomkit.degradations.operations import filtered, generator_for, happens, normal_like, pick, pick_side, to_levels
from zoomkit.degradations.recipes import RealEsrgan, Round

_MODES = ("area", "bilinear", "bicubic")
_WIDE_SINC = 13  # From this side up, a sinc may have a lower cut-off.


def degrade(recipe: RealEsrgan, targets: Tensor, scale: int, rngs: Sequence[np.random.Generator]) -> Tensor:
    """The targets are sharpened already, if the recipe says so. Past the first blur, their sizes differ."""
    blurred = filtered(targets, [draw_kernel(recipe, recipe.kernel_range, rng) for rng in rngs])
    inputs = [_after_first_blur(recipe, image[None], scale, rng) for image, rng in zip(blurred, rngs, strict=True)]
    return to_levels(torch.cat(inputs))


def _after_first_blur(recipe: RealEsrgan, image: Tensor, scale: int, rng: np.random.Generator) -> Tensor:
    size, second = [side // scale for side in image.shape[2:]], recipe.second_round
    image = F.interpolate(image, scale_factor=_draw_factor(recipe, rng), mode=pick(rng, _MODES))
    image = imitated_jpeg(_with_noise(image, recipe, rng), rng.uniform(*recipe.jpeg_range))

    if happens(rng, recipe.second_blur_prob):
        image = filtered(image, [draw_kernel(second, recipe.kernel_range, rng)])
    factor = _draw_factor(second, rng)
    image = F.interpolate(image, [max(int(side * factor), 1) for side in size], mode=pick(rng, _MODES))
    image = _with_noise(image, second, rng)

    quality, ends_with_jpeg = rng.uniform(*second.jpeg_range), happens(rng, 0.5)
    if not ends_with_jpeg:
        image = imitated_jpeg(image, quality)
    image = F.interpolate(image, size, mode=pick(rng, _MODES))
    if happens(rng, recipe.final_sinc_prob):
        image = filtered(image, [kernels.sinc(pick_side(rng, recipe.kernel_range), rng.uniform(np.pi / 3, np.pi))])
    return imitated_jpeg(image, quality) if ends_with_jpeg else image


def draw_kernel(values: Round, sides: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    side = pick_side(rng, sides)
    if happens(rng, values.sinc_prob):
        return kernels.sinc(side, rng.uniform(np.pi / (3 if side < _WIDE_SINC else 5), np.pi))
    family, _, symmetry = pick(rng, values.kernel_list, values.kernel_prob).rpartition("_")
    sigma_x, sigma_y = rng.uniform(*values.blur_sigma, 2)
    ellipse = sigma_x, sigma_x if symmetry == "iso" else sigma_y, rng.uniform(-np.pi, np.pi)
    if family == "plateau":
        return kernels.plateau(side, *ellipse, _one_side_of_1(values.betap_range, happens(rng, 0.5), rng))
    beta = _one_side_of_1(values.betag_range, happens(rng, 0.5), rng) if family == "generalized" else 1
    return kernels.gaussian(side, *ellipse, beta)


def _draw_factor(values: Round, rng: np.random.Generator) -> float:
    direction = pick(rng, ("up", "down", "keep"), values.resize_prob)
    return 1.0 if direction == "keep" else _one_side_of_1(values.resize_range, direction == "up", rng)


def _one_side_of_1(ends: tuple[float, float], is_upper: bool, rng: np.random.Generator) -> float:
    """Draws between 1 and one end of a range. As in BasicSR, that holds even if the range does not include 1."""
    return float(1 + rng.random() * (ends[is_upper] - 1))


def _with_noise(image: Tensor, values: Round, rng: np.random.Generator) -> Tensor:
    is_grey = happens(rng, values.gray_noise_prob)
    if happens(rng, values.gaussian_noise_prob):
        noise, strength = normal_like(image[:, :1] if is_grey else image, rng), rng.uniform(*values.noise_range) / 255
    else:
        lit = 0.2989 * image[:, :1] + 0.587 * image[:, 1:2] + 0.114 * image[:, 2:] if is_grey else image
        noise, strength = _shot_noise(lit, rng), rng.uniform(*values.poisson_scale_range)
    return image.add(noise, alpha=strength).clamp_(0, 1)


def _shot_noise(image: Tensor, rng: np.random.Generator) -> Tensor:
    """White is as many photons as the image has distinct 8-bit levels, rounded up to a power of two."""
    image = to_levels(image)
    levels = image.new_zeros(256).index_fill_(0, (image * 255).round_().long().flatten(), 1).sum()
    photons = 2 ** levels.log2().ceil()
    return torch.poisson(image * photons, generator_for(image, rng)).div_(photons).sub_(image)
