"""SMFANet (Zheng et al., ECCV 2024). The layers have the names of the authors' files."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.sub_pixel import sub_pixel_conv
from zoomkit.nets.blocks import conv


class LocalDetail(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        grouped = nn.Conv2d(width, 2 * width, 3, padding=1, groups=width)
        self.conv_0 = nn.Sequential(grouped, conv(2 * width, 2 * width, 1))
        self.conv_1 = conv(2 * width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv_1(F.gelu(self.conv_0(x)))


class SelfModulation(nn.Module):
    """Half of its features give local detail. The others are modulated by their own coarse maxima and variance."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.alpha = nn.Parameter(torch.ones(1, width, 1, 1))
        self.belt = nn.Parameter(torch.zeros(1, width, 1, 1))
        self.linear_0 = conv(width, 2 * width, 1)
        self.linear_1, self.linear_2 = conv(width, width, 1), conv(width, width, 1)
        self.lde = LocalDetail(width)
        self.dw_conv = nn.Conv2d(width, width, 3, padding=1, groups=width)

    def forward(self, x: Tensor) -> Tensor:
        local, wide = self.linear_0(x).chunk(2, dim=1)
        height, width = x.shape[2:]
        coarse = self.dw_conv(F.adaptive_max_pool2d(wide, (max(height // 8, 1), max(width // 8, 1))))
        modulation = F.gelu(self.linear_1(coarse * self.alpha + wide.var(dim=(2, 3), keepdim=True) * self.belt))
        return self.linear_2(wide * F.interpolate(modulation, (height, width), mode="nearest") + self.lde(local))


class PartialFeedForward(nn.Module):
    """Only a quarter of its hidden channels see their neighbours."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.quarter = width // 2
        self.conv_0 = conv(width, 2 * width, 1)
        self.conv_1 = conv(self.quarter, self.quarter)
        self.conv_2 = conv(2 * width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        hidden = F.gelu(self.conv_0(x))
        mixed = F.gelu(self.conv_1(hidden[:, : self.quarter]))
        return self.conv_2(torch.cat([mixed, hidden[:, self.quarter :]], dim=1))


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.smfa, self.pcfn = SelfModulation(width), PartialFeedForward(width)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.smfa(F.normalize(x, dim=1))
        return x + self.pcfn(F.normalize(x, dim=1))


class SmfaNet(nn.Module):
    """RGB in [0, 1] to RGB in [0, 1]."""

    def __init__(self, scale: int, width: int, blocks: int) -> None:
        super().__init__()
        self.to_feat = conv(3, width)
        self.feats = nn.Sequential(*(Block(width) for _ in range(blocks)))
        self.to_img = sub_pixel_conv(width, scale)

    def forward(self, x: Tensor) -> Tensor:
        shallow = self.to_feat(x)
        return self.to_img(self.feats(shallow) + shallow)
