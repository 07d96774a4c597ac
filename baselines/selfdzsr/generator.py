"""The auxiliary generator. At width 64, its state dict is that of the official `KernelGen_model` file."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.common import start_passing, start_silent
from baselines.selfdzsr.layers import MEAN, Pack, mean_shift, with_relu
from baselines.vdsr import plain_stack
from zoomkit.nets.blocks import conv


class AuxiliaryGenerator(nn.Module):
    """From the target, it makes an input that is aligned with it and has the real input's degradation."""

    def __init__(self, scale: int, width: int) -> None:
        super().__init__()
        w, packed = width, 3 * scale**2
        self.head_mean, self.pack, self.head = mean_shift(-1), Pack(scale), with_relu(conv(packed, w, 1))
        self.conv_7x7, self.conv_5x5, self.conv_3x3 = (with_relu(conv(w, w, size)) for size in (7, 5, 3))
        self.conv_1x1 = nn.Sequential(*(layer for _ in range(3) for layer in with_relu(conv(w, w, 1))))
        self.tail, self.tail_mean = conv(w, 3, 1), mean_shift(1)
        self.guide_net = nn.Sequential(
            with_relu(nn.Conv2d(packed + 3, w, 7, 2)), plain_stack([w] * 4), nn.AdaptiveAvgPool2d(1), conv(w, w, 1)
        )

    def forward(self, target: Tensor, low: Tensor) -> Tensor:
        packed = self.pack(self.head_mean(target))
        x, gain = self.head(packed), 1 + self.guide_net(torch.cat([packed, self.head_mean(low)], dim=1))
        filtered = self.conv_1x1(self.conv_3x3(self.conv_5x5(self.conv_7x7(x * gain))))
        return self.tail_mean(self.tail(x + filtered))

    def centre_penalty(self) -> Tensor:
        """Returns the kernels' first moments. At zero they can blur, but cannot follow the real input's shift."""
        moments = []
        for layer in (self.conv_7x7, self.conv_5x5, self.conv_3x3):
            weight = layer.get_parameter("0.weight")
            offsets = torch.arange(weight.shape[-1], device=weight.device) - weight.shape[-1] // 2
            moments += [(kernels * offsets).mean(dim=3).abs().mean() for kernels in (weight, weight.mT)]
        return torch.stack(moments).sum()

    def loss(self, generated: Tensor, low: Tensor) -> Tensor:
        return F.l1_loss(generated, low) + 100 * self.centre_penalty()

    @torch.no_grad()
    def start_as_average(self) -> None:
        """Changes only the initial weights, so that it begins by averaging each cell of the target."""
        weight, cells = self.head.get_parameter("0.weight"), self.pack.scale**2
        weight[:3, :, 0, 0] = torch.eye(3).repeat(1, cells) / cells
        self.head.get_parameter("0.bias")[:3] = torch.tensor(MEAN)
        start_silent(self.conv_1x1[4])
        start_passing(self.tail)
        self.tail.get_parameter("bias")[:] = -torch.tensor(MEAN)
