"""SelfDZSR's building blocks. Their attributes are named as the official files' keys are."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoomkit.nets.blocks import conv
from zoomkit.nets.resample import sample_at

MEAN = (0.4488, 0.4371, 0.4040)
TAPS = [(row, column) for row in (-1, 0, 1) for column in (-1, 0, 1)]


def mean_shift(sign: int) -> nn.Conv2d:
    layer = nn.Conv2d(3, 3, 1, groups=3).requires_grad_(False)
    layer.load_state_dict({"weight": torch.ones(3, 1, 1, 1), "bias": sign * torch.tensor(MEAN)})
    return layer


def resized(x: Tensor, size: tuple[int, ...]) -> Tensor:
    return F.interpolate(x, size, mode="bilinear", align_corners=True)


def with_relu(layer: nn.Module) -> nn.Sequential:
    return nn.Sequential(layer, nn.ReLU(inplace=True))


class Pack(nn.Module):
    """Space to depth with the colour varying fastest, which is not `PixelUnshuffle`'s order."""

    def __init__(self, scale: int) -> None:
        super().__init__()
        self.scale = scale

    def forward(self, image: Tensor) -> Tensor:
        return F.pixel_unshuffle(image, self.scale).unflatten(1, (3, -1)).transpose(1, 2).flatten(1, 2)


class DeformableConv(nn.Module):
    """A depthwise 3x3 convolution whose taps lie where they are told to, and read zero outside the image."""

    def __init__(self, width: int, bias: bool) -> None:
        super().__init__()
        like = nn.Conv2d(width, width, 3, groups=width, bias=bias)
        self.weight, self.bias = like.weight, like.bias

    def forward(self, x: Tensor, taps: Tensor) -> Tensor:
        """`taps` (B, 9, 2, h, w) has each tap's rows and columns from its pixel. The result is (B, C, h, w)."""
        weights = self.weight.flatten(1).T[..., None, None]  # (9, C, 1, 1)
        total = x.new_zeros(()) if self.bias is None else self.bias[:, None, None]
        for weight, tap in zip(weights, taps.unbind(1), strict=True):
            total = total + weight * sample_at(x, tap.flip(1), outside="zeros")
        return total

    def collapsed(self, x: Tensor) -> Tensor:
        """Returns the result, without a bias, when every tap is at the pixel itself."""
        return x * self.weight.sum(dim=(2, 3))[..., None]


class AdaStn(nn.Module):
    """Moves features towards a guide's: the taps are the 3x3 grid under a predicted matrix and translation."""

    regular_matrix: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("regular_matrix", torch.tensor(TAPS).T.float().contiguous())
        self.concat = nn.Sequential(nn.Conv2d(2 * width, 2 * width, 3, padding=1, groups=2 * width), nn.LeakyReLU(0.2))
        self.concat2 = nn.Sequential(nn.Conv2d(2 * width, width, 3, padding=1, groups=width), nn.LeakyReLU(0.2))
        self.transform_matrix_conv, self.translation_conv = conv(width, 4, 5), conv(width, 2, 5)
        self.adapt_conv = DeformableConv(width, bias=False)

    def forward(self, x: Tensor, guide: Tensor | None, collapse: float = 0) -> Tensor:
        """Each sample's taps collapse onto the pixel with probability `collapse`, and always without a guide."""
        if guide is None:
            return F.leaky_relu(self.adapt_conv.collapsed(x), 0.2)
        z = self.concat2(self.concat(torch.cat([x, guide], dim=1)))
        matrix = self.transform_matrix_conv(z).unflatten(1, (2, 2))
        taps = torch.einsum("bijhw,jt->btihw", matrix, self.regular_matrix) + self.translation_conv(z)[:, None]
        if collapse:
            taps = taps * (torch.rand(len(x), 1, 1, 1, 1, device=x.device) >= collapse)
        return F.leaky_relu(self.adapt_conv(x, taps), 0.2)
