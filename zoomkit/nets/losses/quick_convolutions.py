"""The U-Net critic's convolutions, which take most of a GAN's time, in forms that are quicker on a CPU.

Each gives what `nn.Conv2d` would, up to rounding, and on any other device it is that.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.grad import conv2d_weight


class EnlargingConv(nn.Conv2d):
    """A bilinear enlargement to `size`, and then a 3x3 convolution without a bias."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1, bias=False)

    def forward(self, x: Tensor, size: tuple[int, int]) -> Tensor:  # type: ignore[override]
        """Both steps are linear, so each tap's channels can be mixed first, on a quarter of the pixels.

        Enlarging the nine results costs more the longer the rows are, so that pays only up to some length.
        """
        (batch, channels, height, width), outputs = x.shape, self.out_channels
        if x.device.type != "cpu" or max(height, width) > 2 * channels:
            return super().forward(F.interpolate(x, size, mode="bilinear"))
        by_tap = self.weight.permute(2, 1, 3, 0).reshape(3, channels, 3 * outputs)
        mixed = x.permute(0, 2, 3, 1).reshape(batch, 1, -1, channels) @ by_tap  # (B, 3, hw, 3C)
        tall = _enlargement(height, size[0], x).flatten(1) @ mixed.view(batch, 3 * height, -1)  # (B, H, 3wC)
        wide = _enlargement(width, size[1], x).mT.flatten(1) @ tall.view(-1, 3 * width, outputs)  # (BH, W, C)
        return wide.reshape(batch, *size, outputs).permute(0, 3, 1, 2)


def _enlargement(length: int, longer: int, like: Tensor) -> Tensor:
    """Returns (longer, 3, length): how much of each sample an output's three taps see, with zeros beyond the edges."""
    eye = torch.eye(length, dtype=like.dtype, device=like.device)
    return F.pad(F.interpolate(eye[None], longer, mode="linear")[0], (1, 1)).unfold(1, 3, 1).permute(1, 2, 0)


class PlainConv(nn.Conv2d):
    """A convolution without a bias. Its weights' gradient is taken channels-first, where oneDNN is far quicker."""

    def __init__(self, inputs: int, outputs: int, side: int = 3, stride: int = 1) -> None:
        super().__init__(inputs, outputs, side, stride, padding=1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        if x.device.type != "cpu":
            return super().forward(x)
        # As two steps, so that a backward pass which needs only the image's gradient skips that of the weights.
        output = F.conv2d(x, self.weight.detach(), stride=self.stride, padding=1)
        return output + _WeightsGradient.apply(self.weight, x.detach(), self.stride, output.shape)


class _WeightsGradient(torch.autograd.Function):
    """Zeros in the shape of the convolution's output, through which its weights get their gradient."""

    @staticmethod
    def forward(context: Any, weight: Tensor, x: Tensor, stride: tuple[int, int], shape: torch.Size) -> Tensor:
        context.save_for_backward(x)
        context.weight_shape, context.stride = weight.shape, stride
        return x.new_zeros(()).expand(shape)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        (x,), shape = context.saved_tensors, context.weight_shape
        return conv2d_weight(x.contiguous(), shape, gradient.contiguous(), context.stride, 1), None, None, None
