"""SelfDZSR (Zhang, Wang, Zhang, Chen and Zuo, ECCV 2022): trained with the tele view as its target."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.common import start_silent
from baselines.edsr import upsampler
from baselines.matching import best_matches, imagenet_normalisation, spread
from baselines.vdsr import plain_stack
from zoomkit.nets.blocks import conv
from zoomkit.nets.resample import Bicubic, sample_at
from zoomkit.tiling import Box

_GRID = [[x, y] for y in (-1.0, 0.0, 1.0) for x in (-1.0, 0.0, 1.0)]
_COLLAPSED, _PASTED = 0.45, 0.3  # shares of the training samples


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

    def forward(self, x: Tensor, guide: Tensor | None, collapsed: Tensor | None = None) -> Tensor:
        """Without a guide, and for the `collapsed` samples (B), every tap is at the centre."""
        if guide is None:
            return x * self.weight.sum(dim=1)[:, None, None]
        compared = self.compare(torch.stack([x, guide], dim=2).flatten(1, 2))
        matrix = self.matrix(compared).unflatten(1, (2, 2))
        offsets = torch.einsum("bijhw,tj->btihw", matrix, x.new_tensor(_GRID)) + self.shift(compared)[:, None]
        if collapsed is not None:
            offsets = offsets * ~collapsed.view(-1, 1, 1, 1, 1)
        return (taps(x, offsets) * self.weight[..., None, None]).sum(dim=2)


class ModulatedBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = plain_stack([width] * 3)
        self.gain = nn.Sequential(conv(width, 4, 1), nn.ReLU(), conv(4, width, 1))

    def forward(self, x: Tensor, vector: Tensor) -> Tensor:
        return x + self.body(x) * (1 + self.gain(vector))


class Matcher(nn.Module):
    """Two frozen VGG-16 stems without pooling. It matches at a quarter of the input's size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        channels = [3, width, width, 2 * width, 2 * width, 4 * width]
        self.stems = nn.ModuleList(plain_stack(channels) for _ in range(2)).requires_grad_(False)

    @torch.no_grad()
    def forward(self, low: Tensor, reference: Tensor) -> Tensor:
        """The shift (B, 2, h, w) from each pixel of one normalised image to its match in the other."""
        features = (stem(F.avg_pool2d(x, 4)) for stem, x in zip(self.stems, (low, reference), strict=True))
        return spread(best_matches(*features)[0], 4)


class SelfDzsr(nn.Module):
    """With `skip`, which is not in the paper, the network adds to the bicubic enlargement."""

    def __init__(self, scale: int, width: int, blocks: int, skip: bool = False) -> None:
        super().__init__()
        w, self.scale, self.skip = width, scale, skip
        self.normalise, self.enlarge = imagenet_normalisation(), Bicubic("rgb", scale)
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
        if skip:
            start_silent(self.tail[-1])

    def describe(self, centre: Tensor, tele: Tensor) -> Tensor:
        """The vector (B, C, 1, 1) that modulates the blocks, from the wide view's centre and the tele view of it."""
        return self.predictor(torch.cat([self.normalise(centre), self.reduced(tele)], dim=1))

    def reduced(self, tele: Tensor) -> Tensor:
        return self.normalise(F.avg_pool2d(tele, self.scale))

    def forward(
        self, low: Tensor, tele: Tensor, place: Box, vector: Tensor, matcher: Matcher, guide: Tensor | None = None
    ) -> Tensor:
        """`place` is where the tele view lies on `low`. In training, `guide` is an input aligned with the target."""
        normalised = self.normalise(low)
        x = self.head(normalised)
        steering = None if guide is None else self.head(self.normalise(guide))
        collapsed = torch.rand(len(low), device=low.device) < _COLLAPSED if self.training else None
        for layer in self.deform_input:
            x = layer(x, steering, collapsed)
        shift = matcher(normalised if guide is None else self.normalise(guide), self.reduced(tele))
        reference = self.reference(self.normalise(tele))
        offsets = (
            shift[:, None] + low.new_tensor(_GRID)[..., None, None] + self.residual_offsets(x).unflatten(1, (9, 2))
        )
        moved = self.move(taps(reference, offsets).flatten(1, 2))
        shared = place.clipped(Box(0, 0, *low.shape[2:]))
        if min(shared.shape) and (not self.training or torch.rand(()) < _PASTED):
            moved[shared.index] = reference[shared.within(place).index]
        x = joined = self.join(torch.cat([x, self.deform_reference(moved, x)], dim=1))
        for block in self.blocks:
            x = block(x, vector)
        output = self.tail(joined + self.last(x))
        if not self.skip:
            return output
        if guide is not None and collapsed is not None:
            low = torch.where(collapsed.view(-1, 1, 1, 1), low, guide)
        return output + self.enlarge(low)


class AuxiliaryGenerator(nn.Module):
    """From the target, an input that is aligned with it and has the real input's degradation. Only for training."""

    def __init__(self, scale: int, width: int) -> None:
        super().__init__()
        w, packed, self.scale = width, 3 * scale**2, scale
        self.normalise, self.head = imagenet_normalisation(), conv(packed, w, 1)
        self.guide = nn.Sequential(
            *(conv(packed + 3, w, 7, stride=2), nn.ReLU(), plain_stack([w] * 4)),
            *(nn.AdaptiveAvgPool2d(1), conv(w, w, 1)),
        )
        self.filters = nn.ModuleList(conv(w, w, size) for size in (7, 5, 3, 1, 1, 1))
        self.tail = conv(w, 3, 1)
        start_silent(self.tail)

    def forward(self, target: Tensor, low: Tensor) -> Tensor:
        packed = F.pixel_unshuffle(self.normalise(target), self.scale)
        x = self.head(packed) * (1 + self.guide(torch.cat([packed, self.normalise(low)], dim=1)))
        for layer in self.filters:
            x = F.relu(layer(x))
        return F.avg_pool2d(target, self.scale) + self.tail(x)

    def off_centre(self) -> Tensor:
        """The kernels' first moments. At zero the generator can blur, but cannot follow the real input's shift."""
        moments = []
        for layer in self.filters:
            weight = layer.get_parameter("weight")
            places = torch.arange(weight.shape[-1], device=weight.device) - weight.shape[-1] // 2
            moments += [(weight.sum(dim=axis) * places).sum(dim=-1).abs().mean() for axis in (2, 3)]
        return torch.stack(moments).sum()


def sliced_wasserstein(a: Tensor, b: Tensor) -> Tensor:
    """L1 between features (B, C, h, w) that are projected on C/2 random directions and sorted."""
    directions = F.normalize(torch.randn(a.shape[1] // 2, a.shape[1], device=a.device), dim=1)
    ours, theirs = ((directions @ each.flatten(2)).sort(dim=2).values for each in (a, b))
    return F.l1_loss(ours, theirs)
