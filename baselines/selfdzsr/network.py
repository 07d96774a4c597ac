"""SelfDZSR's network. At width 64 with 16 blocks, its state dict is that of the official `RefSR_model` file."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.common import start_enlarging, start_passing, start_silent
from baselines.selfdzsr.layers import MEAN, AdaStn, DeformableConv, Pack, mean_shift, resized, with_relu
from baselines.vdsr import plain_stack
from zoomkit.nets.blocks import conv
from zoomkit.tiling import Box

_COLLAPSE = {2: 0.45, 4: 0.3}  # By scale, how often training leaves the input unaligned, as inference always does.


@dataclass(frozen=True)
class TeleViews:
    """The three ways in which the network sees the tele view."""

    reference: Tensor  # (B, 3, h, w): a piece at its own resolution, in which patches are matched.
    centre_pair: tuple[Tensor, Tensor]  # A part of the wide view, and the tele view of that part.
    pasted: Tensor | None = None  # (B, 3, sm, sn): its features replace the matched ones at `places`.
    places: Sequence[Box | None] = ()  # For each sample, m x n pixels of the input, or None to paste nothing.


class Predictor(nn.Module):
    """Sums up how the two lenses differ, as a vector (B, C, 1, 1)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean, self.head = mean_shift(-1), nn.Sequential(with_relu(conv(6, width)))
        halvings = (with_relu(conv(width, width, stride=2)) for _ in range(4))
        self.predictor = nn.Sequential(with_relu(conv(2 * width, width)), *halvings)

    def forward(self, wide: Tensor, tele: Tensor, features: Tensor) -> Tensor:
        size = tele.shape[2:]
        pair = self.head(torch.cat([self.mean(resized(wide, size)), self.mean(tele)], dim=1))
        return self.predictor(torch.cat([pair, resized(features, size)], dim=1)).mean(dim=(2, 3), keepdim=True)


class ModulatedBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.res = plain_stack([width] * 3)
        self.mlp = nn.Sequential(with_relu(conv(width, 4, 1)), conv(4, width, 1))

    def forward(self, x: Tensor, vector: Tensor) -> Tensor:
        return x + self.res(x * (1 + self.mlp(vector)))


class SelfDzsr(nn.Module):
    def __init__(self, scale: int, width: int, blocks: int) -> None:
        super().__init__()
        w, self.scale, self.block_count = width, scale, blocks
        self.ref_extractor = nn.Sequential(mean_shift(-1), with_relu(conv(3, w)), plain_stack([w] * 5))
        self.ref_head = nn.Sequential(mean_shift(-1), Pack(scale), conv(3 * scale**2, w))
        self.head = nn.Sequential(mean_shift(-1), conv(3, w))
        self.ada1, self.ada2, self.ada3, self.ref_ada = (AdaStn(w) for _ in range(4))
        self.deform_conv = DeformableConv(w, bias=True)
        self.predictor = Predictor(w)
        self.concat_fea = nn.Sequential(conv(2 * w, w), nn.LeakyReLU(0.1))
        for number in range(blocks):
            self.add_module(f"block{number}", ModulatedBlock(w))
        self.body_lastconv = conv(w, w)
        self.up = nn.Sequential(*(nn.Sequential(conv(w, 4 * w), nn.PixelShuffle(2)) for _ in range(scale // 2)))
        self.tail = nn.Sequential(conv(w, 3), mean_shift(1))

    def forward(self, low: Tensor, views: TeleViews, offsets: Tensor, guide: Tensor | None = None) -> Tensor:
        """Enlarges `low` (B, 3, h, w), given the matcher's `offsets`.

        Only training has a `guide`, which is an input that is aligned with the target.
        """
        x = self.head(low)
        steering = x if guide is None else self.head(guide)
        for layer in (self.ada1, self.ada2, self.ada3):
            x = layer(x, None if guide is None else steering, _COLLAPSE[self.scale] if self.training else 0)
        reference = self.ref_ada(self._reference_features(views, offsets, low.shape[2:]), steering)
        y = self.concat_fea(torch.cat([x, reference], dim=1))
        vector = self.predictor(*views.centre_pair, y)
        for number in range(self.block_count):
            y = self.get_submodule(f"block{number}")(y, vector)
        return self.tail(self.up(x + self.body_lastconv(y)))

    def _reference_features(self, views: TeleViews, offsets: Tensor, size: tuple[int, ...]) -> Tensor:
        taps = 4 * resized(offsets, size).unflatten(1, (9, 2)) + self.ref_ada.regular_matrix.T[..., None, None]
        matched = self.deform_conv(self.ref_extractor(views.reference), taps)
        if views.pasted is None:
            return matched
        # A mask keeps `ref_head` in the graph when no sample is pasted, as training on several devices requires.
        layers, mask = [], torch.zeros_like(matched[:, :1], dtype=torch.bool)
        for sample, (features, place) in enumerate(zip(self.ref_head(views.pasted), views.places, strict=True)):
            box = place or Box(0, 0, *features.shape[1:])
            layers.append(F.pad(features, (box.left, size[1] - box.right, box.top, size[0] - box.bottom)))
            mask[sample][box.index] = place is not None
        return torch.where(mask, torch.stack(layers), matched)

    @torch.no_grad()
    def start_as_interpolator(self) -> None:
        """Changes only the initial weights, so that a short training need not learn to copy its input."""
        start_passing(self.head[1], self.tail[0])
        # The image travels with its mean, because the leaky ReLUs on its way would bend negative values.
        self.head[1].get_parameter("bias")[:3] = torch.tensor(MEAN)
        self.tail[0].get_parameter("bias")[:] = -torch.tensor(MEAN)
        for layer in (self.ada1, self.ada2, self.ada3, self.ref_ada):
            layer.adapt_conv.weight.fill_(1 / 9)
            for parameter in (*layer.transform_matrix_conv.parameters(), *layer.translation_conv.parameters()):
                parameter.mul_(0.01)
        start_silent(self.body_lastconv)
        for doubling in self.up:
            start_enlarging(doubling.get_submodule("0"), 2)
