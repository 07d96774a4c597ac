"""IMDN (Hui et al., ACM Multimedia 2019). The layers have the names of the authors' files."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.sub_pixel import sub_pixel_conv
from zoomkit.nets.blocks import conv

_SLOPE = 0.05


class ContrastGate(nn.Module):
    """Contrast-aware channel attention: a gate for each channel, from its mean and deviation over the image."""

    def __init__(self, width: int) -> None:
        super().__init__()
        narrow = max(width // 16, 1)
        self.conv_du = nn.Sequential(conv(width, narrow, 1), nn.ReLU(), conv(narrow, width, 1), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        mean = x.mean(dim=(2, 3), keepdim=True)
        variance = (x - mean).square().mean(dim=(2, 3), keepdim=True)
        return x * self.conv_du(mean + variance.clamp(min=1e-20).sqrt())  # At 0 the root has no gradient.


class Block(nn.Module):
    """Each of its first three layers sets a quarter of its channels aside, and passes on the rest."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.shares = distilled, remaining = [width // 4, width - width // 4]
        self.c1, self.c2, self.c3 = conv(width, width), conv(remaining, width), conv(remaining, width)
        self.c4, self.c5 = conv(remaining, distilled), conv(width, width, 1)
        self.cca = ContrastGate(width)

    def forward(self, x: Tensor) -> Tensor:
        kept, remaining = [], x
        for layer in (self.c1, self.c2, self.c3):
            distilled, remaining = F.leaky_relu(layer(remaining), _SLOPE, inplace=True).split(self.shares, dim=1)
            kept.append(distilled)
        return self.c5(self.cca(torch.cat([*kept, self.c4(remaining)], dim=1))) + x


class Imdn(nn.Module):
    """RGB in [0, 1] to RGB in [0, 1]. The width is a multiple of 4."""

    def __init__(self, scale: int, width: int, blocks: int) -> None:
        super().__init__()
        self.fea_conv = conv(3, width)
        self.block_names = [f"IMDB{number}" for number in range(1, blocks + 1)]
        for name in self.block_names:
            self.add_module(name, Block(width))
        self.c = nn.Sequential(conv(blocks * width, width, 1), nn.LeakyReLU(_SLOPE, inplace=True))
        self.LR_conv = conv(width, width)
        self.upsampler = sub_pixel_conv(width, scale)

    def forward(self, x: Tensor) -> Tensor:
        deep = shallow = self.fea_conv(x)
        stages = []
        for name in self.block_names:
            deep = self.get_submodule(name)(deep)
            stages.append(deep)
        return self.upsampler(self.LR_conv(self.c(torch.cat(stages, dim=1))) + shallow)
