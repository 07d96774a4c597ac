"""RLFN (Kong et al., CVPR Workshops 2022). The layers have the names of the authors' files."""

from torch import Tensor, nn
from torch.nn import functional as F

from baselines.sub_pixel import sub_pixel_conv
from zoomkit.nets.blocks import conv


class SpatialGate(nn.Module):
    """Enhanced spatial attention: a gate for each pixel, decided at a sixth of the resolution."""

    def __init__(self, width: int, gate_width: int) -> None:
        super().__init__()
        self.conv1, self.conv_f = conv(width, gate_width, 1), conv(gate_width, gate_width, 1)
        self.conv2, self.conv3 = nn.Conv2d(gate_width, gate_width, 3, stride=2), conv(gate_width, gate_width)
        self.conv4 = conv(gate_width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        narrowed = self.conv1(x)
        halved = self.conv2(narrowed)
        window = [min(side, 7) for side in halved.shape[2:]]  # The authors' window of 7 needs 15 pixels a side.
        context = F.interpolate(self.conv3(F.max_pool2d(halved, window, 3)), x.shape[2:], mode="bilinear")
        return x * self.conv4(context + self.conv_f(narrowed)).sigmoid()


class Block(nn.Module):
    def __init__(self, width: int, inner_width: int, gate_width: int) -> None:
        super().__init__()
        self.c1_r = conv(width, inner_width)
        self.c2_r = conv(inner_width, inner_width)
        self.c3_r = conv(inner_width, width)
        self.c5 = conv(width, width, 1)
        self.esa = SpatialGate(width, gate_width)

    def forward(self, x: Tensor) -> Tensor:
        refined = x
        for layer in (self.c1_r, self.c2_r, self.c3_r):
            refined = F.leaky_relu(layer(refined), 0.05, inplace=True)
        return self.esa(self.c5(refined + x))


class Rlfn(nn.Module):
    """RGB in [0, 1] to RGB in [0, 1]; inside, from 0 to 255."""

    def __init__(self, scale: int, width: int, blocks: int, inner_width: int, gate_width: int) -> None:
        super().__init__()
        self.conv_1 = conv(3, width)
        self.block_names = [f"block_{number}" for number in range(1, blocks + 1)]
        for name in self.block_names:
            self.add_module(name, Block(width, inner_width, gate_width))
        self.conv_2 = conv(width, width)
        self.upsampler = sub_pixel_conv(width, scale)

    def forward(self, x: Tensor) -> Tensor:
        deep = shallow = self.conv_1(255 * x)
        for name in self.block_names:
            deep = self.get_submodule(name)(deep)
        return self.upsampler(self.conv_2(deep) + shallow) / 255
