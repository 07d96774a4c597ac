"""Luma and initialisation that several baselines share."""

import numpy as np
import torch
from torch import Tensor, nn

from zoomkit.imaging.resize import cubic


def luma(rgb: Tensor) -> Tensor:
    """BT.601 Y (B, 1, H, W), from 16/255 to 235/255."""
    return ((rgb * rgb.new_tensor([65.481, 128.553, 24.966])[:, None, None]).sum(dim=1, keepdim=True) + 16) / 255


def with_luma(rgb: Tensor, y: Tensor) -> Tensor:
    """The same chroma under a new Y."""
    return rgb + (y - luma(rgb)) * (255 / 219)


# A network without a skip needs thousands of steps just to copy its input. These give it that for a start, by
# carrying the image along its first three channels.


@torch.no_grad()
def start_passing(*layers: nn.Module) -> None:
    for layer in layers:
        weight, middle = _cleared(layer, 3)
        weight[range(3), range(3), middle, middle] = 1


@torch.no_grad()
def start_enlarging(layer: nn.Module, scale: int) -> None:
    """For the 3x3 convolution before a pixel shuffle."""
    weight, _ = _cleared(layer, 3 * scale**2)
    taps = cubic(np.arange(-1, 2) - ((np.arange(scale) + 0.5) / scale - 0.5)[:, None])
    taps /= taps.sum(axis=1, keepdims=True)
    for channel, rows in enumerate(weight[: 3 * scale**2].split(scale**2)):
        rows[:, channel] = torch.tensor(np.einsum("ai,bj->abij", taps, taps)).flatten(0, 1)


@torch.no_grad()
def start_silent(layer: nn.Module) -> None:
    """For the last layer of a residual branch."""
    _cleared(layer, 3)


def _cleared(layer: nn.Module, rows: int) -> tuple[Tensor, int]:
    assert isinstance(layer, nn.Conv2d)
    layer.weight[:rows] *= 0.01
    if layer.bias is not None:
        layer.bias[:rows] = 0
    return layer.weight, layer.kernel_size[0] // 2
