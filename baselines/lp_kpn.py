"""LP-KPN (Cai et al., ICCV 2019): a 5x5 kernel for each pixel of each level of a Laplacian pyramid."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.vdsr import plain_stack
from zoomkit.nets.blocks import Residual, conv, residual_block


def _binomial(like: Tensor) -> Tensor:
    line = like.new_tensor([1, 4, 6, 4, 1]) / 16
    return torch.outer(line, line)[None, None]


class LpKpn(nn.Module):
    """Refines an enlarged Y channel (B, 1, H, W) with sides that 4 divides."""

    def __init__(self, width: int, blocks: int, head_width: int) -> None:
        super().__init__()
        body = Residual(*(residual_block(width) for _ in range(blocks)), conv(width, width))
        self.trunk = nn.Sequential(nn.PixelUnshuffle(4), conv(16, width), body)
        self.heads = nn.ModuleList(plain_stack([width // 4**level, head_width, head_width, 25]) for level in range(3))
        for name, parameter in self.named_parameters():
            (nn.init.zeros_ if name.endswith("bias") else nn.init.kaiming_normal_)(parameter)

    def padded(self, x: Tensor, margin: int) -> Tensor:
        """As in Caffe, the filters see zeros beyond the edge."""
        return F.pad(x, [margin] * 4)

    def _doubled(self, x: Tensor) -> Tensor:
        return F.conv_transpose2d(self.padded(x, 1), 4 * _binomial(x), stride=2, padding=4, output_padding=1)

    def laplacian_pyramid(self, x: Tensor) -> list[Tensor]:
        """Returns the low-pass image of (B, 1, H, W) at a quarter of the size, and the two bands above it."""
        bands: list[Tensor] = []
        for _ in range(2):
            smaller = F.conv2d(self.padded(x, 2), _binomial(x), stride=2)
            bands.insert(0, x - self._doubled(smaller))
            x = smaller
        return [x, *bands]

    def filtered_bands(self, y: Tensor) -> list[Tensor]:
        """Each level of the input's Laplacian pyramid under its own kernels, the coarsest first."""
        features, filtered = self.trunk(y), []
        for index, (head, band) in enumerate(zip(self.heads, self.laplacian_pyramid(y), strict=True)):
            neighbours = F.unfold(self.padded(band, 2), 5).unflatten(2, band.shape[2:])
            filtered.append((head(F.pixel_shuffle(features, 2**index)) * neighbours).sum(dim=1, keepdim=True))
        return filtered

    def forward(self, y: Tensor) -> Tensor:
        rebuilt, *bands = self.filtered_bands(y)
        for band in bands:
            rebuilt = band + self._doubled(rebuilt)
        return rebuilt

    def loss(self, y: Tensor, target: Tensor, confidence: Tensor) -> Tensor:
        """Half the sum of squares over every band of an image, so that a pixel counts the same at each level."""
        bands = zip(self.filtered_bands(y), self.laplacian_pyramid(target), strict=True)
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
