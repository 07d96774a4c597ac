"""IKC (Gu et al., CVPR 2019): a network told the blur's code, a predictor of that code, and its corrector."""

import torch
from torch import Tensor, nn

from baselines.common import start_enlarging, start_passing, start_silent
from baselines.degradation import gaussians, principal_axes
from zoomkit.nets.blocks import conv

CODE = 10
ROUNDS = 7  # In training. At test the seventh correction is never used.


def blurs(deviations: Tensor) -> Tensor:
    return gaussians(21, deviations, deviations, 0 * deviations)


def code_axes() -> Tensor:
    """(10, 441), with fixed signs, so that parts trained on different machines agree."""
    axes = principal_axes(blurs(torch.linspace(0.2, 4, 200, dtype=torch.float64)), CODE)
    return (axes * axes[:, 220:221].sign()).float()


def _leaky(*layers: nn.Module) -> list[nn.Module]:
    return [each for layer in layers for each in (layer, nn.LeakyReLU(0.2))]


def _with_code(x: Tensor, code: Tensor) -> Tensor:
    return torch.cat([x, code[..., None, None].expand(-1, -1, *x.shape[2:])], dim=1)


class Transform(nn.Module):
    """The spatial feature transform: a gain and an offset for each feature, from the features and the code."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mul_conv1, self.mul_conv2 = conv(width + CODE, width // 2), conv(width // 2, width)
        self.add_conv1, self.add_conv2 = conv(width + CODE, width // 2), conv(width // 2, width)
        self.leaky = nn.LeakyReLU(0.2)

    def forward(self, x: Tensor, code: Tensor) -> Tensor:
        both = _with_code(x, code)
        gain = self.mul_conv2(self.leaky(self.mul_conv1(both))).sigmoid()
        return x * gain + self.add_conv2(self.leaky(self.add_conv1(both)))


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.sft1, self.sft2 = Transform(width), Transform(width)
        self.conv1, self.conv2 = conv(width, width), conv(width, width)

    def forward(self, x: Tensor, code: Tensor) -> Tensor:
        return x + self.conv2(self.sft2(self.conv1(self.sft1(x, code).relu()), code).relu())


class Sftmd(nn.Module):
    """x4. Its output is not yet clamped."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        self.conv1, self.conv2, self.conv3 = conv(3, width), conv(width, width), conv(width, width)
        self.leaky = nn.LeakyReLU(0.2)
        self.blocks = [f"SFT-residual{index}" for index in range(1, blocks + 1)]
        for name in self.blocks:
            self.add_module(name, Block(width))
        self.sft, self.conv_mid = Transform(width), conv(width, width)
        doublings = ((conv(width, 4 * width), nn.PixelShuffle(2), nn.LeakyReLU(0.2)) for _ in range(2))
        self.upscale = nn.Sequential(*(layer for doubling in doublings for layer in doubling))
        self.conv_output = conv(width, 3, 9)

    def forward(self, x: Tensor, code: Tensor) -> Tensor:
        x = first = self.conv3(self.leaky(self.conv2(self.leaky(self.conv1(x)))))
        for name in self.blocks:
            x = self.get_submodule(name)(x, code)
        return self.conv_output(self.upscale(self.conv_mid(self.sft(x + first, code))))

    def start_as_interpolator(self) -> None:
        """The long skip doubles the image, and the last transform's gain starts at a half."""
        start_passing(self.conv1, self.conv2, self.conv3, self.conv_mid, self.conv_output)
        for layer in (self.sft.mul_conv2, self.sft.add_conv2, *(self.get_submodule(f"{n}.conv2") for n in self.blocks)):
            start_silent(layer)
        for layer in self.upscale[::3]:
            start_enlarging(layer, 2)


class Predictor(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        middle = (conv(width, width, 5, stride=stride) for stride in (1, 1, 2, 1))
        self.ConvNet = nn.Sequential(*_leaky(conv(3, width, 5), *middle, conv(width, CODE, 5)))

    def forward(self, x: Tensor) -> Tensor:
        return self.ConvNet(x).mean(dim=(2, 3))


class Corrector(nn.Module):
    """A better code, from the artefacts that the last one left in the enlargement."""

    def __init__(self, width: int) -> None:
        super().__init__()
        middle = (conv(width, width, 5, stride=stride) for stride in (2, 1, 2, 1, 1, 1))
        self.ConvNet = nn.Sequential(*_leaky(conv(3, width, 5), *middle))
        self.code_dense = nn.Sequential(*_leaky(nn.Linear(CODE, width), nn.Linear(width, width)))
        mixing = _leaky(conv(2 * width, 2 * width, 1), conv(2 * width, width, 1))
        self.global_dense = nn.Sequential(*mixing, conv(width, CODE, 1))

    def forward(self, enlarged: Tensor, code: Tensor) -> Tensor:
        return code + self.global_dense(_with_code(self.ConvNet(enlarged), self.code_dense(code))).mean(dim=(2, 3))
