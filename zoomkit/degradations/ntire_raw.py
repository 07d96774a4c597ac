"""The public degradation of the NTIRE RAW super-resolution challenges, which takes the planes for four images."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from zoomkit.degradations.kernels import gaussian, read_kernels
from zoomkit.degradations.operations import filtered, generator_for, happens, normal_like, pick
from zoomkit.degradations.recipes import NtireRaw

_STAND_IN_SIDE, _STAND_IN_SIGMAS = 25, (0.7, 2.5)


def degrade(recipe: NtireRaw, targets: Tensor, scale: int, rngs: Sequence[np.random.Generator]) -> Tensor:
    clean = F.avg_pool2d(filtered(targets, [_draw_kernel(recipe, rng) for rng in rngs]), scale).clamp(0, 1)
    noises = [_noise(recipe, planes, rng) for planes, rng in zip(clean, rngs, strict=True)]
    return (clean + torch.stack(noises)).clamp(0, 1)


def _draw_kernel(recipe: NtireRaw, rng: np.random.Generator) -> np.ndarray:
    if not happens(rng, recipe.blur_prob):
        return np.ones((1, 1))
    if recipe.kernels is None:
        sigma = rng.uniform(*_STAND_IN_SIGMAS)
        return gaussian(_STAND_IN_SIDE, sigma, sigma)
    kernels = read_kernels(recipe.kernels, recipe.digest)[: recipe.kernel_count]
    kernel = np.rot90(pick(rng, kernels), pick(rng, range(4)))
    return kernel.T if happens(rng, 0.5) else kernel


def _noise(recipe: NtireRaw, planes: Tensor, rng: np.random.Generator) -> Tensor:
    """It is Gaussian, with the variance shot * x + read."""
    if happens(rng, recipe.profile_noise_prob):
        log_shot, (slope, intercept, deviation) = rng.uniform(*recipe.log_shot_range), recipe.log_read_line
        variance = 10**log_shot * planes + 10 ** rng.normal(slope * log_shot + intercept, deviation)
    else:
        shot, read = (
            torch.empty_like(planes, memory_format=torch.contiguous_format)
            .uniform_(*sigmas, generator=generator_for(planes, rng))
            .square()
            for sigmas in (recipe.shot_sigma_range, recipe.read_sigma_range)
        )
        variance = shot * planes + read
    return variance.sqrt() * normal_like(planes, rng)
