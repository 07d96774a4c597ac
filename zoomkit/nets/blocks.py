"""Layers that several networks use."""

from torch import Tensor, nn


def conv(inputs: int, outputs: int, size: int = 3, *, stride: int = 1, bias: bool = True) -> nn.Conv2d:
    """A convolution padded to keep the size."""
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=bias)


class Residual(nn.Sequential):
    """x + gain * layers(x)."""

    def __init__(self, *layers: nn.Module, gain: float = 1) -> None:
        super().__init__(*layers)
        self.gain = gain

    def forward(self, x: Tensor) -> Tensor:
        return x.add(super().forward(x), alpha=self.gain)


def residual_block(width: int, gain: float = 1) -> Residual:
    return Residual(conv(width, width), nn.ReLU(inplace=True), conv(width, width), gain=gain)
