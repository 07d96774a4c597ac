"""Enlarging, warping and padding tensors."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoomkit.imaging import bayer
from zoomkit.imaging.resize import cubic, mirrored
from zoomkit.settings import Domain


class Bicubic(nn.Module):
    """(B, C, h, w) to (B, C, sh, sw). For RGB this is MATLAB's `imresize`."""

    REACH = 2  # The input samples that it reads on each side of one.
    filters: Tensor  # One for each plane and each position within an enlarged sample.

    def __init__(self, domain: Domain, scale: int) -> None:
        super().__init__()
        self.scale = scale  # The factor by which it enlarges.
        positions = (np.arange(scale) - bayer.phases(domain, scale)[..., None]) / scale  # (C, 2, s)
        taps = cubic(np.arange(-self.REACH, self.REACH + 1) - positions[..., None])
        filters = np.einsum("cai,cbj->cabij", taps[:, 0], taps[:, 1])
        self.register_buffer("filters", torch.tensor(filters).float().flatten(0, 2)[:, None], persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        """Enlarges each plane, with its edges mirrored."""
        padded = pad_mirrored(x, self.REACH, self.REACH, self.REACH, self.REACH)
        return F.pixel_shuffle(F.conv2d(padded, self.filters, groups=x.shape[1]), self.scale)


def sample_at(image: Tensor, flow: Tensor, mode: str = "bilinear", outside: str = "border") -> Tensor:
    """Backward warp: pixel p is `image` (B, C, H, W) at p + flow (B, 2, h, w), in pixels and x first."""
    rows, columns = (torch.arange(side, device=flow.device) for side in flow.shape[2:])
    x, y = flow[:, 0] + columns, flow[:, 1] + rows[:, None]
    grid = torch.stack([(2 * x + 1) / image.shape[3] - 1, (2 * y + 1) / image.shape[2] - 1], dim=-1)
    return F.grid_sample(image, grid, mode, outside, align_corners=False)


def pad_mirrored(x: Tensor, top: int, bottom: int, left: int, right: int) -> Tensor:
    """Symmetric padding, which may be wider than the image."""
    for axis, before, after in ((-2, top, bottom), (-1, left, right)):
        indices = mirrored(np.arange(-before, x.shape[axis] + after), x.shape[axis])
        x = x.index_select(axis, torch.from_numpy(indices).to(x.device, non_blocking=True))
    return x
