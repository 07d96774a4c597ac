"""zic+, this project's own variant: a direct estimate, corrected by a small solve that it is trained through.

Shapes: B images of C = 4 white-balanced planes of h x w samples, scale s, and J corrections.
"""

from collections.abc import Iterable
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zic.generators import DemosaicedBicubic
from zic.solver import solve_damped
from zoomkit.imaging.phases import RawGeometry, raw_phases
from zoomkit.imaging.resize import mirrored
from zoomkit.nets.blocks import Residual, conv
from zoomkit.tiling import Box, tiles

LENSES = np.linspace(0.35, 1.15, 9)  # deviations of Gaussians, in the input's pixels. A lens is a place in this list.
_MOST_BLURRED = 2  # places by which training may soften an input
_TILE, _PIECE, _LENS_REACH = 256, 64, 7
_MOST_TILES = 12  # Three coefficients need no more, and a second pass over a large picture would double its time.
_CLIPPED = 0.99
_GREEN_REACH, _MOST_IMBALANCE = 5, 0.03
T = TypeVar("T")


@lru_cache(16)
def _reducers(length: int, axis: int, scale: int, geometry: RawGeometry, device: torch.device) -> Tensor:
    """(lenses, C, n, sn): each blurs one axis of a plane about its phase, and keeps every s-th sample."""
    offsets = np.arange(-2 * scale, 3 * scale)
    distances = offsets - raw_phases(geometry, scale)[:, axis, None]
    taps = np.exp(-0.5 * (distances / (LENSES[:, None, None] * scale / 2)) ** 2)
    places = mirrored(scale * np.arange(length)[:, None] + offsets, scale * length)
    matrices = np.einsum("lct,ntm->lcnm", taps / taps.sum(axis=2, keepdims=True), np.eye(scale * length)[places])
    return torch.tensor(matrices, dtype=torch.float32, device=device)


def through_lenses(images: Tensor, mix: Tensor, scale: int, geometry: RawGeometry = "bayer") -> Tensor:
    """Images (B, C, J or 1, sh, sw) as the sensor sees them through mixes (B, J or 1, lenses) of the lenses."""
    rows, columns = (
        torch.einsum("bjl,lcnm->bcjnm", mix, _reducers(side // scale, axis, scale, geometry, images.device))
        for axis, side in enumerate(images.shape[3:])
    )
    return rows @ images @ columns.mT


@torch.no_grad()
def vary_lens(
    y: Tensor, target: Tensor, share: float, scale: int, geometry: RawGeometry = "bayer"
) -> tuple[Tensor, Tensor]:
    """Some inputs as another lens would have made them, with their own noise, and each one's lens (B)."""
    every = torch.eye(len(LENSES), device=y.device)[None]
    seen = through_lenses(target[:, :, None], every, scale, geometry).transpose(1, 2)
    own = (seen - y[:, None])[..., 1:-1, 1:-1].square().mean(dim=(2, 3, 4)).argmin(dim=1)
    drawn = torch.randint_like(own, len(LENSES)).minimum(own + _MOST_BLURRED)
    lens, each = (
        torch.where(torch.rand(len(y), device=y.device) < share, drawn, own),
        torch.arange(len(y), device=y.device),
    )
    return y + seen[each, lens] - seen[each, own], lens


def _local_mean(x: Tensor, size: int) -> Tensor:
    return F.avg_pool2d(x, size, 1, size // 2, count_include_pad=False)


def _evened(y: Tensor) -> Tensor:
    """On a scale where shot noise is about even."""
    return (y + 0.005).clamp(min=1e-4).sqrt()


def equal_greens(y: Tensor) -> Tensor:
    """Takes out a steady difference between the two green planes, which demosaicing would turn into a grid."""
    padded = F.pad(y[:, 2:3], (0, 1, 1, 0), mode="replicate")
    first, second = y[:, 1:2], F.avg_pool2d(padded, 2, 1)  # The second green at the first's sites.
    difference, level = _local_mean(torch.cat([first - second, first + second], dim=1), 2 * _GREEN_REACH - 1).split(
        1, 1
    )
    share = (difference / level.clamp(min=1e-4)).clamp(-_MOST_IMBALANCE, _MOST_IMBALANCE)
    return torch.cat([y[:, :1], y[:, 1:2] * (1 - share), y[:, 2:3] * (1 + share), y[:, 3:]], dim=1)


def below_white(y: Tensor, gains: Tensor) -> Tensor:
    """Cuts every plane at the level where the first one clips.

    Otherwise red has a higher edge than green beside a blown highlight, and sharpening that edge leaves a cyan rim.
    """
    return y.minimum(gains.amin(dim=1, keepdim=True))


def with_highlights(enlarged: Tensor, y: Tensor, gains: Tensor) -> Tensor:
    """Puts back, unsharpened, what `below_white` cut from y, so that a developer can still recover highlights.

    A blown plane is then raised to the brightest one, or its own detail would develop as pink specks.
    """
    enlarge = partial(F.interpolate, size=enlarged.shape[2:], mode="bilinear")
    enlarged = enlarged + enlarge(y - below_white(y, gains))
    raised = enlarged.maximum(enlarged.amax(dim=1, keepdim=True).minimum(gains))
    return enlarged.lerp(raised, enlarge((y > _CLIPPED * gains).float()))


def detail_and_level(y: Tensor) -> tuple[Tensor, Tensor]:
    """Returns what the trunk sees of the planes, and the local mean that was taken off, both on the even scale."""
    level = _local_mean(even := _evened(y), 5)
    return 6 * (even - level), level


class LensEstimator(nn.Sequential):
    """Each sample's vote for a lens, and its weight: two of (B, h, w)."""

    def __init__(self, width: int) -> None:
        layers = (layer for inputs in (4, width, width) for layer in (conv(inputs, width), nn.ReLU(inplace=True)))
        super().__init__(*layers, conv(width, 2, 1))

    def forward(self, y: Tensor) -> tuple[Tensor, Tensor]:
        detail = (even := _evened(y)) - _local_mean(even, 3)
        contrast = (_local_mean(detail.square().mean(dim=1, keepdim=True), 7) + 1e-5).sqrt()
        vote, weight = super().forward((detail / contrast).contiguous(memory_format=torch.channels_last)).unbind(1)
        return (vote + 1) * (len(LENSES) - 1) / 2, weight.clamp(-8, 8).exp()


class ZicPlus(nn.Module):
    """With no corrections it is the direct estimate alone.

    The trunk has no biases and sees only detail. It thus adds nothing in a flat area, where it would leave a grid.
    """

    def __init__(self, scale: int, corrections: int, width: int, blocks: int) -> None:
        super().__init__()
        self.scale, self.corrections = scale, corrections
        self.geometry: RawGeometry = "bayer"
        layer = partial(conv, bias=False)
        residuals = (Residual(layer(width, width), nn.LeakyReLU(0.1, True), layer(width, width)) for _ in range(blocks))
        self.first = layer(4, width)
        self.body = nn.Sequential(
            Residual(*residuals, layer(width, width)), layer(width, 2 * width), nn.LeakyReLU(0.1, True)
        )
        self.head = conv(2 * width, 4 * (corrections + 1) * scale**2, 1, bias=False)
        nn.init.normal_(self.head.weight, std=1e-3)
        self.bicubic: nn.Module = DemosaicedBicubic(scale)
        self.lens = LensEstimator(16) if corrections else None
        self.prior = nn.Parameter(torch.zeros(corrections))  # how firmly each coefficient is held at zero

    def _prepared(self, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the planes for the skip, the trunk's input, and the local mean."""
        y = equal_greens(y)
        return y, *detail_and_level(y)

    def _features(self, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Features of detail on the even scale, gains (B, C, sh, sw) back to the linear one, and the skip."""
        y, inputs, level = self._prepared(y)
        features = self.body(self.first(inputs.contiguous(memory_format=torch.channels_last)))
        return features, F.interpolate(0.2 * level, scale_factor=self.scale, mode="bilinear"), self.bicubic(y)

    def basis(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """The direct estimate (B, C, sh, sw) and its corrections (B, C, J, sh, sw)."""
        features, gain, skip = self._features(y)
        images = F.pixel_shuffle(self.head(features).contiguous(), self.scale).unflatten(1, (4, -1)) * gain[:, :, None]
        return images[:, :, 0] + skip, images[:, :, 1:]

    def compose(self, y: Tensor, c: Tensor) -> Tensor:
        """For coefficients (J), folded into the head."""
        features, gain, skip = self._features(y)
        weight = torch.einsum(
            "cjuf,j->cuf", self.head.weight.view(4, len(c) + 1, self.scale**2, -1), F.pad(c, (1, 0), value=1)
        )
        return F.pixel_shuffle(F.conv2d(features, weight.flatten(0, 1)[..., None, None]), self.scale) * gain + skip

    def system(self, y: Tensor, direct: Tensor, corrections: Tensor, lens: Tensor, kept: Box) -> tuple[Tensor, Tensor]:
        """Z'Z (B, J, J) and Z'r (B, J) over the kept samples, where r is what the direct estimate leaves of y."""
        places = torch.arange(len(LENSES), device=y.device)
        mix = (1 - (lens.detach().clamp(0, len(LENSES) - 1)[:, None, None] - places).abs()).clamp(min=0)
        seen = partial(through_lenses, mix=mix, scale=self.scale, geometry=self.geometry)
        z = seen(corrections)[kept.index].transpose(1, 2).flatten(2).double()
        left = (y - seen(direct[:, :, None])[:, :, 0])[kept.index].flatten(1).double()
        return z @ z.mT, (z @ left[..., None])[..., 0]

    def solve(self, gram: Tensor, moment: Tensor) -> Tensor:
        return solve_damped(gram, moment, (3 * self.prior - 2).exp().double(), steady=False).float()

    def forward(self, y: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """For training: the output, the direct estimate, and the lens (B)."""
        direct, corrections = self.basis(y)
        if self.lens is None:
            return direct, direct, None
        votes, weights = self.lens(y)
        lens = (votes * weights).sum(dim=(1, 2)) / weights.sum(dim=(1, 2))
        c = self.solve(*self.system(y, direct, corrections, lens, Box(1, 1, y.shape[2] - 1, y.shape[3] - 1)))
        return direct + (corrections * c[:, None, :, None, None]).sum(dim=2), direct, lens

    def coefficients(self, y: Tensor, halo: int, tile: int = _TILE, most_tiles: int = _MOST_TILES) -> Tensor:
        """One solve (J) for a whole image (1, C, h, w), summed over tiles that are spread across it."""
        if self.lens is None:
            return y.new_zeros(0)
        height, width = y.shape[2:]
        sums = y.new_zeros(2, dtype=torch.float64)
        for core, outer in _spread(tiles(height, width, tile, _LENS_REACH), most_tiles):
            votes, weights = (each[core.within(outer).index].double() for each in self.lens(y[outer.index]))
            sums += torch.stack([(votes * weights).sum(), weights.sum()])
        lens, systems = (sums[:1] / sums[1]).float(), []
        for core in _spread(Box(1, 1, height - 1, width - 1).split(tile), most_tiles):
            outer = core.grown(halo + 2, height, width)
            direct, corrections = self.basis(seen := y[outer.index])
            for piece in core.within(outer).split(_PIECE):
                around = piece.grown(2, *outer.shape)
                large = around.times(self.scale).index
                systems.append(
                    self.system(seen[around.index], direct[large], corrections[large], lens, piece.within(around))
                )
        gram, moment = (torch.stack(each).sum(dim=0) for each in zip(*systems, strict=True))
        return self.solve(gram, moment)[0]


def _spread(items: Iterable[T], most: int) -> list[T]:
    every = list(items)
    return [every[place] for place in sorted({round(at) for at in np.linspace(0, len(every) - 1, most)})]
