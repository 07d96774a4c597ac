"""LP-KPN (Cai et al., ICCV 2019): a 5x5 kernel for each pixel of each level of a Laplacian pyramid."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.vdsr import plain_stack
from zoomkit.nets.blocks import Residual, conv, residual_block


def _binomial(like: Tensor) -> Tensor:
    line = like.new_tensor([1, 4, 6, 4, 1]) / 16
    return torch.outer(line, line)[None, None]


def _up(x: Tensor) -> Tensor:
    return F.conv_transpose2d(
        F.pad(x, (1, 1, 1, 1), mode="replicate"), 4 * _binomial(x), stride=2, padding=4, output_padding=1
    )


def gaussian_pyramid(x: Tensor) -> list[Tensor]:
    """Three levels of (B, 1, H, W), the coarsest first."""
    levels = [x]
    for _ in range(2):
        levels.insert(0, F.conv2d(F.pad(levels[0], (2, 2, 2, 2), mode="replicate"), _binomial(x), stride=2))
    return levels


class LpKpn(nn.Module):
    """An enlarged Y channel, with sides that 4 divides, to the rebuilt image at each level, the coarsest first."""

    def __init__(self, width: int, blocks: int, head_width: int) -> None:
        super().__init__()
        body = Residual(*(residual_block(width) for _ in range(blocks)), conv(width, width))
        self.trunk = nn.Sequential(nn.PixelUnshuffle(4), conv(16, width), body)
        self.heads = nn.ModuleList(plain_stack([width // 4**level, head_width, head_width, 25]) for level in range(3))

    def forward(self, y: Tensor) -> list[Tensor]:
        features, levels = self.trunk(y), gaussian_pyramid(y)
        rebuilt: list[Tensor] = []
        for index, (head, level) in enumerate(zip(self.heads, levels, strict=True)):
            band = level - _up(levels[index - 1]) if index else level
            neighbours = F.unfold(F.pad(band, (2, 2, 2, 2), mode="replicate"), 5).unflatten(2, band.shape[2:])
            filtered = (head(F.pixel_shuffle(features, 2**index)) * neighbours).sum(dim=1, keepdim=True)
            rebuilt.append(filtered + _up(rebuilt[-1]) if index else filtered)
        return rebuilt

    @torch.no_grad()
    def start_as_identity(self) -> None:
        for head in self.heads:
            head.get_parameter("4.weight").mul_(0.1)
            head.get_parameter("4.bias").copy_(F.one_hot(torch.tensor(12), 25))
