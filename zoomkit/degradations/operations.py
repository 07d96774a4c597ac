"""What the degradations are made of. Images are (B, C, H, W) from 0 to 1, on any device."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import Tensor
from torch.nn import functional as F

from zoomkit.degradations.kernels import gaussian

T = TypeVar("T")
_UNSHARP_KERNEL, _UNSHARP_WEIGHT, _UNSHARP_THRESHOLD = gaussian(51, 8, 8), 0.5, 10 / 255


def happens(rng: np.random.Generator, chance: float) -> bool:
    return bool(rng.random() < chance)


def pick(rng: np.random.Generator, choices: Sequence[T], weights: Sequence[float] | None = None) -> T:
    return choices[rng.choice(len(choices), p=None if weights is None else np.divide(weights, sum(weights)))]


def pick_side(rng: np.random.Generator, sides: tuple[int, int]) -> int:
    return pick(rng, range(sides[0], sides[1] + 1, 2))


def generator_for(image: Tensor, rng: np.random.Generator) -> torch.Generator:
    """Noise is drawn where the image lies, and leaves torch's global generators alone."""
    return torch.Generator(image.device).manual_seed(int(rng.integers(2**63)))


def normal_like(image: Tensor, rng: np.random.Generator) -> Tensor:
    return torch.randn(image.shape, generator=generator_for(image, rng), device=image.device, dtype=image.dtype)


def beside(image: Tensor, values: np.ndarray) -> Tensor:
    """Returns the values on the image's device, without waiting for it."""
    return torch.tensor(np.ascontiguousarray(values), dtype=image.dtype).to(image.device, non_blocking=True)


def filtered(images: Tensor, kernels: Sequence[np.ndarray]) -> Tensor:
    """Correlates each image with its own kernel, or all with one. Edges are reflected.

    It multiplies spectra, which for these wide kernels is many times quicker than a convolution.
    """
    reach, (height, width) = max(map(len, kernels)) // 2, images.shape[2:]
    taps = beside(images, np.stack([np.pad(kernel, reach - len(kernel) // 2)[::-1, ::-1] for kernel in kernels]))
    size = [next_fast_len(side + 2 * reach, real=True) for side in (height, width)]
    spectra = torch.fft.rfft2(_reflected(images, reach), size).mul_(torch.fft.rfft2(taps[:, None], size))
    return torch.fft.irfft2(spectra, size)[..., 2 * reach : 2 * reach + height, 2 * reach : 2 * reach + width]


def _reflected(images: Tensor, reach: int) -> Tensor:
    """torch reflects only once, and a strongly reduced crop may be narrower than the kernel."""
    if reach < min(images.shape[2:]):
        return F.pad(images, [reach] * 4, "reflect")
    for axis in (2, 3):
        indices = np.pad(np.arange(images.shape[axis]), reach, "reflect")
        images = images.index_select(axis, torch.from_numpy(indices).to(images.device, non_blocking=True))
    return images


def sharpened(images: Tensor) -> Tensor:
    """Real-ESRGAN's unsharp mask, which fades out where there is little detail."""
    detail = images - filtered(images, [_UNSHARP_KERNEL])
    share = filtered((detail.abs() > _UNSHARP_THRESHOLD).to(images.dtype), [_UNSHARP_KERNEL])
    return images.lerp(images.add(detail, alpha=_UNSHARP_WEIGHT).clamp_(0, 1), share)


def to_levels(images: Tensor, white: float = 255) -> Tensor:
    return (images * white).round_().clamp_(0, white).div_(white)
