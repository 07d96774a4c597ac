"""Release 0.1.0's SelfDZSR."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.edsr import upsampler
from baselines.vdsr import plain_stack
from methods.retired.matching import best_matches, spread
from zoomkit.nets.blocks import conv
from zoomkit.nets.resample import Bicubic, sample_at
from zoomkit.tiling import Box

_GRID = [[x, y] for y in (-1.0, 0.0, 1.0) for x in (-1.0, 0.0, 1.0)]


def taps(x: Tensor, offsets: Tensor) -> Tensor:
    """What a deformable 3x3 convolution sees: x (B, C, H, W) at offsets (B, 9, 2, h, w), as (B, C, 9, h, w)."""
    return torch.stack([sample_at(x, offset, outside="zeros") for offset in offsets.unbind(1)], dim=2)


class AdaStn(nn.Module):
    """A depthwise deformable convolution whose taps are the 3x3 grid under a predicted matrix and shift."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.compare = nn.Sequential(
            *(nn.Conv2d(2 * width, 2 * width, 3, padding=1, groups=2 * width), nn.LeakyReLU(0.2)),
            *(nn.Conv2d(2 * width, width, 3, padding=1, groups=width), nn.LeakyReLU(0.2)),
        )
        self.matrix, self.shift = conv(width, 4), conv(width, 2)
        self.weight = nn.Parameter(torch.full((width, 9), 1 / 9))

    def forward(self, x: Tensor, guide: Tensor | None) -> Tensor:
        """Without a guide, every tap is at the centre."""
        if guide is None:
            return x * self.weight.sum(dim=1)[:, None, None]
        compared = self.compare(torch.stack([x, guide], dim=2).flatten(1, 2))
        matrix = self.matrix(compared).unflatten(1, (2, 2))
        offsets = torch.einsum("bijhw,tj->btihw", matrix, x.new_tensor(_GRID)) + self.shift(compared)[:, None]
        return (taps(x, offsets) * self.weight[..., None, None]).sum(dim=2)


class ModulatedBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = plain_stack([width] * 3)
        self.gain = nn.Sequential(conv(width, 4, 1), nn.ReLU(), conv(4, width, 1))

    def forward(self, x: Tensor, vector: Tensor) -> Tensor:
        return x + self.body(x) * (1 + self.gain(vector))


class Matcher(nn.Module):
    """Two VGG-16 stems without pooling. It matches at a quarter of the input's size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        channels = [3, width, width, 2 * width, 2 * width, 4 * width]
        self.stems = nn.ModuleList(plain_stack(channels) for _ in range(2))

    def forward(self, low: Tensor, reference: Tensor) -> Tensor:
        """The shift (B, 2, h, w) from each pixel of one normalised image to its match in the other."""
        features = (stem(F.avg_pool2d(x, 4)) for stem, x in zip(self.stems, (low, reference), strict=True))
        return spread(best_matches(*features)[0], 4)


class SelfDzsr(nn.Module):
    """With `skip`, which is not in the paper, the network adds to the bicubic enlargement."""

    def __init__(self, scale: int, width: int, blocks: int, skip: bool) -> None:
        super().__init__()
        w, self.scale, self.skip = width, scale, skip
        self.normalise, self.enlarge = conv(3, 3, 1), Bicubic("rgb", scale)
        self.head = nn.Sequential(conv(3, w), nn.ReLU())
        self.deform_input = nn.ModuleList(AdaStn(w) for _ in range(3))
        self.reference = nn.Sequential(nn.PixelUnshuffle(scale), plain_stack([3 * scale**2, *[w] * 5]))
        self.residual_offsets, self.deform_reference = conv(w, 18), AdaStn(w)
        self.move = conv(9 * w, w, 1, bias=False)
        self.predictor = nn.Sequential(
            *(plain_stack([6, *[w] * 6]), nn.ReLU(), nn.AdaptiveAvgPool2d(1)),
            *(layer for _ in range(4) for layer in (conv(w, w, 1), nn.LeakyReLU(0.2))),
        )
        self.join = conv(2 * w, w)
        self.blocks = nn.ModuleList(ModulatedBlock(w) for _ in range(blocks))
        self.last, self.tail = conv(w, w), nn.Sequential(upsampler(w, scale), conv(w, 3))

    def describe(self, centre: Tensor, tele: Tensor) -> Tensor:
        """The vector (B, C, 1, 1) that modulates the blocks, from the wide view's centre and the tele view of it."""
        return self.predictor(torch.cat([self.normalise(centre), self.reduced(tele)], dim=1))

    def reduced(self, tele: Tensor) -> Tensor:
        return self.normalise(F.avg_pool2d(tele, self.scale))

    def forward(self, low: Tensor, tele: Tensor, place: Box, vector: Tensor, matcher: Matcher) -> Tensor:
        """`place` is where the tele view lies on `low`."""
        normalised = self.normalise(low)
        x = self.head(normalised)
        for layer in self.deform_input:
            x = layer(x, None)
        shift = matcher(normalised, self.reduced(tele))
        reference = self.reference(self.normalise(tele))
        offsets = (
            shift[:, None] + low.new_tensor(_GRID)[..., None, None] + self.residual_offsets(x).unflatten(1, (9, 2))
        )
        moved = self.move(taps(reference, offsets).flatten(1, 2))
        shared = place.clipped(Box(0, 0, *low.shape[2:]))
        if min(shared.shape):
            moved[shared.index] = reference[shared.within(place).index]
        x = joined = self.join(torch.cat([x, self.deform_reference(moved, x)], dim=1))
        for block in self.blocks:
            x = block(x, vector)
        output = self.tail(joined + self.last(x))
        return output + self.enlarge(low) if self.skip else output
