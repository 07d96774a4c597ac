"""LapSRN (Lai et al., CVPR 2017)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoomkit.nets.blocks import conv


class LapSrn(nn.Module):
    """Y (B, 1, h, w) to Y at each doubling. Level 1 is the last, as in the official files."""

    def __init__(self, scale: int, width: int, depth: int) -> None:
        super().__init__()
        self.levels, self.depth = range(scale.bit_length() - 1, 0, -1), depth
        self.input_conv = conv(1, width)
        line = torch.tensor([0.25, 0.75, 0.75, 0.25])
        for level in self.levels:
            for index in range(1, depth + 1):
                self.add_module(f"level{level}_conv{index}", conv(width, width))
            self.add_module(f"level{level}_upconv", nn.ConvTranspose2d(width, width, 3, 2))
            self.add_module(f"level{level}_residual_conv", conv(width, 1))
            self.add_module(f"level{level}_img_up", bilinear := nn.ConvTranspose2d(1, 1, 4, 2, 1, bias=False))
            bilinear.weight.data[0, 0] = torch.outer(line, line)
        for name, parameter in self.named_parameters():
            if name.endswith("bias"):
                nn.init.zeros_(parameter)
            elif "img_up" not in name:
                nn.init.kaiming_normal_(parameter, 0.2).data.mul_(0.02 if "residual" in name else 1)

    def forward(self, y: Tensor) -> list[Tensor]:
        features, outputs = F.leaky_relu(self.input_conv(y), 0.2), []
        for level in self.levels:
            for index in range(1, self.depth + 1):
                features = F.leaky_relu(self.get_submodule(f"level{level}_conv{index}")(features), 0.2)
            features = F.leaky_relu(self.get_submodule(f"level{level}_upconv")(features)[..., :-1, :-1], 0.2)
            y = self.get_submodule(f"level{level}_img_up")(y) + self.get_submodule(f"level{level}_residual_conv")(
                features
            )
            outputs.append(y)
        return outputs
