"""DCSR's building blocks. Their attributes are named as the official files' keys are."""

from torch import Tensor, nn
from torch.nn import functional as F

from zoomkit.nets.blocks import conv


def leaky() -> nn.LeakyReLU:
    return nn.LeakyReLU(0.2, inplace=True)


def doubled(x: Tensor) -> Tensor:
    """Returns PyTorch's bicubic enlargement, which the official weights expect in place of MATLAB's."""
    return F.interpolate(x, scale_factor=2, mode="bicubic")


def two_layers(inputs: int, middle: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    """The size and the stride are the first layer's."""
    first, second = conv(inputs, middle, size, stride=stride), conv(middle, outputs)
    return nn.Sequential(nn.Sequential(first, leaky()), nn.Sequential(second, leaky()))


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = conv(width, width), conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.conv2(F.leaky_relu(self.conv1(x), 0.2))


class Group(nn.Module):
    """Residual blocks and a convolution, with a skip around them all."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        self.RBs = nn.Sequential(*(Block(width) for _ in range(blocks)))
        self.conv_tail = conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.conv_tail(self.RBs(x))


class Encoder(Group):
    def __init__(self, width: int, blocks: int) -> None:
        super().__init__(width, blocks)
        self.conv_head = conv(3, width)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(F.leaky_relu(self.conv_head(x), 0.2))
