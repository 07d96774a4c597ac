"""EDSR (Lim et al., CVPR Workshops 2017)."""

import torch
from torch import Tensor, nn

from baselines.common import start_enlarging, start_passing, start_silent
from zoomkit.nets.blocks import conv

_MEAN = (0.4488, 0.4371, 0.4040)


class Block(nn.Module):
    def __init__(self, width: int, gain: float) -> None:
        super().__init__()
        self.gain = gain
        self.body = nn.Sequential(conv(width, width), nn.ReLU(inplace=True), conv(width, width))

    def forward(self, x: Tensor) -> Tensor:
        return x.add(self.body(x), alpha=self.gain)


def upsampler(width: int, scale: int) -> nn.Sequential:
    steps = [3] if scale == 3 else [2] * (scale.bit_length() - 1)
    return nn.Sequential(*(layer for s in steps for layer in (conv(width, width * s * s), nn.PixelShuffle(s))))


def _mean_shift(sign: int) -> nn.Conv2d:
    layer = conv(3, 3, 1).requires_grad_(False)
    layer.load_state_dict({"weight": torch.eye(3)[..., None, None], "bias": sign * 255 * torch.tensor(_MEAN)})
    return layer


class Edsr(nn.Module):
    """RGB in [0, 1] to RGB in [0, 1]; inside, from 0 to 255."""

    def __init__(self, scale: int, width: int, blocks: int, gain: float) -> None:
        super().__init__()
        self.sub_mean, self.add_mean = _mean_shift(-1), _mean_shift(1)
        self.head = nn.Sequential(conv(3, width))
        self.body = nn.Sequential(*(Block(width, gain) for _ in range(blocks)), conv(width, width))
        self.tail = nn.Sequential(upsampler(width, scale), conv(width, 3))

    def forward(self, x: Tensor) -> Tensor:
        features = self.head(self.sub_mean(255 * x))
        return self.add_mean(self.tail(features + self.body(features))) / 255


def start_as_interpolator(network: nn.Module) -> None:
    """For EDSR, and for RCAN, which has the same head and tail."""
    head, body, (up, last) = ([*network.get_submodule(name).children()] for name in ("head", "body", "tail"))
    start_passing(head[0], last)
    start_silent(body[-1])
    layers = list(up.children())
    for layer, shuffle in zip(layers[::2], layers[1::2], strict=True):
        assert isinstance(shuffle, nn.PixelShuffle)
        start_enlarging(layer, shuffle.upscale_factor)
