"""A differentiable rendering of Bayer planes, for losses. Scores use `zoomkit.imaging.isp`."""

import torch
from torch import Tensor
from torch.nn import functional as F


def bilinear_demosaic(planes: Tensor) -> Tensor:
    """RGGB (B, 4, h, w) to (B, 3, 2h, 2w): each missing value is the mean of its 2 or 4 nearest."""
    sites = planes.new_tensor([[1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1]])
    sparse = F.pixel_shuffle((sites[:, :, None, None] * planes[:, None]).flatten(1, 2), 2)
    square, cross = [[1, 2, 1], [2, 4, 2], [1, 2, 1]], [[0, 1, 0], [1, 4, 1], [0, 1, 0]]
    filters = planes.new_tensor([square, cross, square])[:, None] / 4
    return F.conv2d(F.pad(sparse, (1, 1, 1, 1), mode="reflect"), filters, groups=3)


def to_srgb(balanced: Tensor, matrix: Tensor) -> Tensor:
    """White-balanced RGGB (B, 4, h, w) and colour matrices (B, 3, 3) to sRGB (B, 3, 2h, 2w)."""
    linear = torch.einsum("bij,bjhw->bihw", matrix, bilinear_demosaic(balanced.clamp(max=1))).clamp(0, 1)
    curved = 1.055 * linear.clamp(min=0.0031308) ** (1 / 2.4) - 0.055
    return torch.where(linear <= 0.0031308, 12.92 * linear, curved)
