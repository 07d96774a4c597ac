"""LP-KPN (Cai et al., ICCV 2019): a 5x5 kernel for each pixel of each level of a Laplacian pyramid."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.common import OfficialLayers
from baselines.vdsr import plain_stack
from zoomkit.nets.blocks import Residual, conv, residual_block


def _binomial(like: Tensor) -> Tensor:
    line = like.new_tensor([1, 4, 6, 4, 1]) / 16
    return torch.outer(line, line)[None, None]


def _padded(x: Tensor, margin: int, zeros: bool) -> Tensor:
    return F.pad(x, [margin] * 4, mode="constant" if zeros else "replicate")


def _up(x: Tensor, zeros: bool) -> Tensor:
    return F.conv_transpose2d(_padded(x, 1, zeros), 4 * _binomial(x), stride=2, padding=4, output_padding=1)


def laplacian_pyramid(x: Tensor, zeros: bool = True) -> list[Tensor]:
    """The low-pass image of (B, 1, H, W) at a quarter of the size, and the two bands above it.

    The filters see zeros beyond the edge, or else the edge repeated.
    """
    bands: list[Tensor] = []
    for _ in range(2):
        smaller = F.conv2d(_padded(x, 2, zeros), _binomial(x), stride=2)
        bands.insert(0, x - _up(smaller, zeros))
        x = smaller
    return [x, *bands]


class LpKpn(nn.Module):
    """Refines an enlarged Y channel (B, 1, H, W) with sides that 4 divides."""

    def __init__(self, width: int, blocks: int, head_width: int) -> None:
        super().__init__()
        body = Residual(*(residual_block(width) for _ in range(blocks)), conv(width, width))
        self.trunk = nn.Sequential(nn.PixelUnshuffle(4), conv(16, width), body)
        self.heads = nn.ModuleList(plain_stack([width // 4**level, head_width, head_width, 25]) for level in range(3))
        self.official_layers = OfficialLayers()
        for name, parameter in self.named_parameters():
            (nn.init.zeros_ if name.endswith("bias") else nn.init.kaiming_normal_)(parameter)

    def filtered_bands(self, y: Tensor) -> list[Tensor]:
        """Each level of the input's Laplacian pyramid under its own kernels, the coarsest first."""
        features, zeros, filtered = self.trunk(y), bool(self.official_layers), []
        for index, (head, band) in enumerate(zip(self.heads, laplacian_pyramid(y, zeros), strict=True)):
            neighbours = F.unfold(_padded(band, 2, zeros), 5).unflatten(2, band.shape[2:])
            filtered.append((head(F.pixel_shuffle(features, 2**index)) * neighbours).sum(dim=1, keepdim=True))
        return filtered

    def forward(self, y: Tensor) -> Tensor:
        rebuilt, *bands = self.filtered_bands(y)
        for band in bands:
            rebuilt = band + _up(rebuilt, bool(self.official_layers))
        return rebuilt

    def loss(self, y: Tensor, target: Tensor, confidence: Tensor) -> Tensor:
        """Half the sum of squares over every band of an image, so that a pixel counts the same at each level."""
        bands = zip(self.filtered_bands(y), laplacian_pyramid(target, bool(self.official_layers)), strict=True)
        errors = [
            (F.avg_pool2d(confidence, y.shape[2] // ours.shape[2]) * (ours - wanted).square()).sum()
            for ours, wanted in bands
        ]
        return torch.stack(errors).sum() / (2 * len(y))

    @torch.no_grad()
    def start_as_identity(self) -> None:
        """He's start doubles the features' variance in each block, so the weights are also made smaller."""
        for parameter in self.parameters():
            parameter.mul_(0.4)
        for head in self.heads:
            head.get_parameter("4.weight").mul_(0.1)
            head.get_parameter("4.bias").copy_(F.one_hot(torch.tensor(12), 25))
