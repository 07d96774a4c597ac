"""VDSR (Kim, Lee and Lee, CVPR 2016)."""

from itertools import pairwise

from torch import Tensor, nn

from zoomkit.nets.blocks import conv


def plain_stack(channels: list[int], bias: bool = True) -> nn.Sequential:
    """3x3 convolutions with a ReLU between each two."""
    layers = [layer for a, b in pairwise(channels) for layer in (conv(a, b, bias=bias), nn.ReLU(inplace=True))]
    return nn.Sequential(*layers[:-1])


class Vdsr(nn.Module):
    """Refines a Y channel (B, 1, H, W) that is already enlarged."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.body = plain_stack([1, *[width] * (layers - 1), 1])
        for layer in self.body[::2]:
            nn.init.kaiming_normal_(
                layer.get_parameter("weight"), mode="fan_out" if layer is self.body[0] else "fan_in"
            )
            nn.init.zeros_(layer.get_parameter("bias"))
        self.body[-1].get_parameter("weight").data *= 0.1

    def forward(self, y: Tensor) -> Tensor:
        return y + self.body(y)
