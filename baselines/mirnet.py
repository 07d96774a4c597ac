"""MIRNet (Zamir et al., ECCV 2020), the first version. It has no biases."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoomkit.nets import blocks

conv = partial(blocks.conv, bias=False)
_STREAMS = range(3)


class BlurPool(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        line = x.new_tensor([0.25, 0.5, 0.25])
        filters = torch.outer(line, line).expand(x.shape[1], 1, 3, 3)
        return F.conv2d(F.pad(x, (1, 1, 1, 1), mode="reflect"), filters, stride=2, groups=x.shape[1])


class Resizer(nn.Module):
    """Half the size and twice the width, or the reverse."""

    def __init__(self, width: int, up: bool) -> None:
        super().__init__()
        if up:
            grow = nn.ConvTranspose2d(width, width, 3, 2, 1, 1, bias=False)
            self.top = nn.Sequential(conv(width, width, 1), nn.PReLU(), grow, nn.PReLU(), conv(width, width // 2, 1))
            self.bot = nn.Sequential(nn.Upsample(scale_factor=2, mode="bilinear"), conv(width, width // 2, 1))
        else:
            filtering = conv(width, width, 1), nn.PReLU(), conv(width, width), nn.PReLU()
            self.top = nn.Sequential(*filtering, BlurPool(), conv(width, 2 * width, 1))
            self.bot = nn.Sequential(BlurPool(), conv(width, 2 * width, 1))

    def forward(self, x: Tensor) -> Tensor:
        return self.top(x) + self.bot(x)


class Chain(nn.Module):
    """Layers in turn, perhaps around a skip."""

    def __init__(self, *layers: nn.Module, skip: bool = False) -> None:
        super().__init__()
        self.body, self.skip = nn.Sequential(*layers), skip

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x) if self.skip else self.body(x)


class DualAttention(nn.Module):
    def __init__(self, width: int, activation: nn.PReLU) -> None:
        super().__init__()
        self.body = nn.Sequential(conv(width, width), activation, conv(width, width))
        self.SA = nn.ModuleDict({"spatial": nn.ModuleDict({"conv": conv(2, 1, 5)})})
        squeeze = conv(width, width // 8, 1), nn.ReLU(), conv(width // 8, width, 1), nn.Sigmoid()
        self.CA = nn.ModuleDict({"conv_du": nn.Sequential(*squeeze)})
        self.conv1x1 = conv(2 * width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        t = self.body(x)
        summary = torch.cat([t.amax(dim=1, keepdim=True), t.mean(dim=1, keepdim=True)], dim=1)
        by_place = self.SA.get_submodule("spatial.conv")(summary).sigmoid()
        by_channel = self.CA["conv_du"](t.mean(dim=(2, 3), keepdim=True))
        return x + self.conv1x1(torch.cat([t * by_place, t * by_channel], dim=1))


class Fusion(nn.Module):
    """Selective kernel fusion of the three streams."""

    def __init__(self, width: int) -> None:
        super().__init__()
        narrow = max(width // 8, 4)
        self.conv_du = nn.Sequential(conv(width, narrow, 1), nn.PReLU())
        self.fcs = nn.ModuleList(conv(narrow, width, 1) for _ in _STREAMS)

    def forward(self, streams: list[Tensor]) -> Tensor:
        summary = self.conv_du(sum(stream.mean(dim=(2, 3), keepdim=True) for stream in streams))
        shares = torch.stack([layer(summary) for layer in self.fcs]).softmax(dim=0)
        return shares[0] * streams[0] + shares[1] * streams[1] + shares[2] * streams[2]


class MultiScaleBlock(nn.Module):
    def __init__(self, width: int, activation: nn.PReLU) -> None:
        super().__init__()
        self.widths = widths = [width << stream for stream in _STREAMS]

        def resizer(source: int, target: int) -> Chain:
            up = target < source
            return Chain(*(Resizer(widths[stream], up) for stream in range(source, target, -1 if up else 1)))

        # Both attention units of a stream are one module.
        self.blocks = nn.ModuleList(nn.ModuleList([DualAttention(each, activation)] * 2) for each in widths)
        self.down = nn.ModuleDict({self._name(a, b): resizer(a, b) for a in _STREAMS for b in _STREAMS if a < b})
        self.up = nn.ModuleDict({self._name(a, b): resizer(a, b) for a in _STREAMS for b in _STREAMS if a > b})
        self.last_up = nn.ModuleDict({str(stream): resizer(stream, 0) for stream in (1, 2)})
        self.conv_out = conv(width, width)
        self.selective_kernel = nn.ModuleList(Fusion(each) for each in widths)

    def _name(self, source: int, target: int) -> str:
        return f"{self.widths[source]}_{2 ** abs(source - target)}"

    def _resize(self, x: Tensor, source: int, target: int) -> Tensor:
        return x if source == target else (self.down if source < target else self.up)[self._name(source, target)](x)

    def forward(self, x: Tensor) -> Tensor:
        attend: list[Callable[[Tensor], Tensor]] = [pair.get_submodule("0") for pair in self.blocks]
        streams = [attend[0](x)]
        for stream in (1, 2):
            streams.append(attend[stream](self._resize(streams[-1], stream - 1, stream)))
        streams = [
            attend[target](fuse([self._resize(streams[source], source, target) for source in _STREAMS]))
            for target, fuse in enumerate(self.selective_kernel)
        ]
        full_size = [streams[0], self.last_up["1"](streams[1]), self.last_up["2"](streams[2])]
        return x + self.conv_out(self.selective_kernel[0](full_size))


class MirNet(nn.Module):
    """Refines RGB that is already enlarged, with sides that 4 divides."""

    def __init__(self, width: int, groups: int, blocks: int) -> None:
        super().__init__()
        activation = nn.PReLU()  # one for every attention unit
        self.conv_in, self.conv_out = conv(3, width), conv(width, 3)
        self.body = nn.Sequential(
            *(
                Chain(*(MultiScaleBlock(width, activation) for _ in range(blocks)), conv(width, width), skip=True)
                for _ in range(groups)
            )
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.conv_out(self.body(self.conv_in(x)))
