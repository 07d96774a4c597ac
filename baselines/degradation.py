"""Blurring and reducing tensors. A reducing kernel is centred on the block of pixels that it replaces."""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from zoomkit.imaging.resize import cubic
from zoomkit.nets.resample import pad_mirrored


@cache
def bicubic_kernel(scale: int) -> Tensor:
    """MATLAB's antialiased cubic."""
    size = 4 * scale + scale % 2
    line = torch.tensor(cubic((np.arange(size) - (size - 1) / 2) / scale)).float()
    return torch.outer(line, line) / line.sum() ** 2


def reduce(images: Tensor, kernels: Tensor, scale: int) -> Tensor:
    """Correlate (B, C, H, W) with one kernel (K, K), or one for each image (B, K, K), and keep every s-th pixel."""
    batch, channels = images.shape[:2]
    size = kernels.shape[-1]
    padded = pad_mirrored(images, *[(size - scale) // 2] * 4).flatten(0, 1)[None]
    filters = kernels.to(images).expand(batch, size, size).repeat_interleave(channels, dim=0)[:, None]
    return F.conv2d(padded, filters, stride=scale, groups=len(filters))[0].unflatten(0, (batch, channels))


def compose(blurs: Tensor, scale: int) -> Tensor:
    """The one kernel for each blur (B, K, K) that equals blurring and then reducing by bicubic."""
    bicubic = bicubic_kernel(scale).to(blurs)
    return F.conv_transpose2d(blurs[:, None], bicubic[None, None])[:, 0]


def gaussians(size: int, first: Tensor, second: Tensor, angle: Tensor) -> Tensor:
    """(B, size, size), from the deviations (B) along two axes and the angle (B) of the first."""
    offsets = torch.arange(size, device=first.device) - (size - 1) / 2
    y, x = offsets[:, None], offsets
    first, second, angle = (each[:, None, None] for each in (first, second, angle))
    along, across = x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin()
    kernels = torch.exp(-0.5 * ((along / first) ** 2 + (across / second) ** 2))
    return kernels / kernels.sum(dim=(1, 2), keepdim=True)


def principal_axes(kernels: Tensor, count: int) -> Tensor:
    """(count, K * K): the directions that best span kernels (B, K, K)."""
    return torch.linalg.svd(kernels.flatten(1), full_matrices=False).Vh[:count].clone()
