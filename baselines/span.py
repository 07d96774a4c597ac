"""SPAN (Wan et al., CVPR Workshops 2024). The layers have the names of the authors' files."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.common import start_enlarging, start_passing, start_silent
from baselines.sub_pixel import sub_pixel_conv
from zoomkit.nets.blocks import conv

_MEAN = (0.4488, 0.4371, 0.4040)
BLOCKS = 6
_BRANCHES = [f"{layer}.{kind}" for layer in ("conv.0", "conv.1", "conv.2", "sk") for kind in ("weight", "bias")]


def fold(branches: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
    """Returns the weight and bias of the one 3x3 convolution that equals a `Branched` layer with these parameters."""
    widen, spatial, narrow, skip = (branches[name] for name in _BRANCHES[::2])
    widen_bias, spatial_bias, narrow_bias, skip_bias = (branches[name] for name in _BRANCHES[1::2])
    narrowed = torch.einsum("on,nmyx->omyx", narrow.flatten(1), spatial)
    weight = torch.einsum("omyx,mi->oiyx", narrowed, widen.flatten(1)) + F.pad(skip, (1, 1, 1, 1))
    bias = narrowed.sum(dim=(2, 3)) @ widen_bias + narrow.flatten(1) @ spatial_bias + narrow_bias + skip_bias
    return weight, bias


def fold_state(state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Returns the state of the fused network. The authors' full files hold a fused copy too, which may be stale."""
    folded = dict(state)
    for prefix in [name.removesuffix("sk.weight") for name in state if name.endswith(".sk.weight")]:
        if all(prefix + name in state for name in _BRANCHES):
            weight, bias = fold({name: folded.pop(prefix + name) for name in _BRANCHES})
            folded |= {f"{prefix}eval_conv.weight": weight, f"{prefix}eval_conv.bias": bias}
    return folded


class Branched(nn.Module):
    """A 3x3 convolution as it is trained: 1x1, 3x3 and 1x1 layers of twice the width, beside a 1x1 skip."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.sk = conv(inputs, outputs, 1)
        self.conv = nn.Sequential(
            conv(inputs, 2 * inputs, 1), conv(2 * inputs, 2 * outputs), conv(2 * outputs, outputs, 1)
        )

    def forward(self, x: Tensor) -> Tensor:
        """Folding first gives the same output and gradients for a fifth of the work."""
        return F.conv2d(x, *fold(dict(self.named_parameters())), padding=1)


class Fused(nn.Module):
    """A 3x3 convolution as it is released."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.eval_conv = conv(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.eval_conv(x)


Layer = type[Branched] | type[Fused]


class Block(nn.Module):
    def __init__(self, width: int, layer: Layer) -> None:
        super().__init__()
        self.c1_r, self.c2_r, self.c3_r = (layer(width, width) for _ in range(3))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Returns its result, and its first layer's activation."""
        first = F.silu(self.c1_r(x), inplace=True)
        third = self.c3_r(F.silu(self.c2_r(first), inplace=True))
        return (third + x) * (third.sigmoid() - 0.5), first


class Span(nn.Module):
    """RGB in [0, 1] to RGB in [0, 1]. The input is centred and multiplied by 255, and the output is not scaled back."""

    mean: Tensor

    def __init__(self, scale: int, width: int, layer: Layer) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(_MEAN)[:, None, None], persistent=False)
        self.conv_1 = layer(3, width)
        self.block_names = [f"block_{number}" for number in range(1, BLOCKS + 1)]
        for name in self.block_names:
            self.add_module(name, Block(width, layer))
        self.conv_cat = conv(4 * width, width, 1)
        self.conv_2 = layer(width, width)
        self.upsampler = sub_pixel_conv(width, scale)

    def forward(self, x: Tensor) -> Tensor:
        shallow = self.conv_1(255 * (x - self.mean))
        early, _ = self.get_submodule(self.block_names[0])(shallow)
        deep = early
        for name in self.block_names[1:]:
            deep, late = self.get_submodule(name)(deep)
        return self.upsampler(self.conv_cat(torch.cat([shallow, self.conv_2(deep), early, late], dim=1)))


@torch.no_grad()
def start_as_interpolator(network: Span, scale: int) -> None:
    """The image passes through the first layer's skip. Three layers share the division by 255, so none is tiny."""
    first, last = network.conv_1, network.upsampler[0]
    assert isinstance(first, Branched) and isinstance(last, nn.Conv2d) and last.bias is not None
    start_silent(first.conv[2])
    start_passing(first.sk, network.conv_cat)
    start_enlarging(last, scale)
    for layer in (first.conv[2], first.sk, network.conv_cat, last):
        for parameter in layer.parameters():
            parameter.div_(255 ** (1 / 3))
    last.bias += network.mean.flatten().repeat_interleave(scale**2)
