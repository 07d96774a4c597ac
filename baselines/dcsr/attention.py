"""Aligned attention: each place takes its best cell of the tele view, which is then scaled and turned to fit."""

import math
from collections import OrderedDict
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.dcsr.layers import Block, leaky
from baselines.matching import IMAGENET_DEVIATION, IMAGENET_MEAN, best_matches
from zoomkit.nets.blocks import conv


@dataclass(frozen=True)
class Match:
    index: Tensor  # (B, h * w): the tele view's cells are counted row by row.
    confidence: Tensor  # (B, 1, h, w): the cosine, through which alone the matcher learns.

    def gather(self, values: Tensor, cell: int) -> Tensor:
        """Returns the matched cells of `values`, laid out as (B, C, cell * h, cell * w)."""
        cells = F.pixel_unshuffle(values, cell).flatten(2)
        chosen = cells.gather(2, self.index[:, None].expand(-1, cells.shape[1], -1))
        return F.pixel_shuffle(chosen.unflatten(2, self.confidence.shape[2:]), cell)


class Matcher(nn.Module):
    """Compares 3x3 patches of features from VGG-19's first seven layers, which go on learning."""

    def __init__(self, width: int) -> None:
        super().__init__()
        w = width
        stem = [conv(3, w), nn.ReLU(), conv(w, w), nn.ReLU(), nn.MaxPool2d(2), conv(w, 2 * w), nn.ReLU()]
        self.feature_extract = nn.Sequential(OrderedDict((str(number), layer) for number, layer in enumerate(stem)))
        self.feature_extract.add_module("map", nn.Sequential(conv(2 * w, w // 4, 1), leaky()))
        mean, deviation = torch.tensor(IMAGENET_MEAN), torch.tensor(IMAGENET_DEVIATION)
        self.sub_mean = conv(3, 3, 1).requires_grad_(False)
        self.sub_mean.load_state_dict({"weight": torch.diag(1 / deviation)[..., None, None], "bias": -mean / deviation})

    def forward(self, low: Tensor, tele: Tensor, full_resolution: bool) -> Match:
        ours, theirs = (self._patches(image, full_resolution) for image in (low, F.avg_pool2d(tele, 2)))
        index = best_matches(ours.flatten(2), theirs.flatten(2))
        matched = theirs.flatten(2).gather(2, index[:, None].expand(-1, ours.shape[1], -1))
        return Match(index, (ours * matched.unflatten(2, ours.shape[2:])).sum(dim=1, keepdim=True))

    def _patches(self, image: Tensor, full_resolution: bool) -> Tensor:
        x = self.sub_mean(image)
        if not full_resolution:
            x = F.interpolate(x, scale_factor=2, mode="bicubic", align_corners=True)
        x = self.feature_extract(x)
        return F.normalize(F.unfold(F.pad(x, [1] * 4, "reflect"), 3), dim=1).unflatten(2, x.shape[2:])


class Alignment(nn.Module):
    """Resamples each gathered cell with two predicted scales and a rotation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = nn.Sequential(conv(3, width, 5), leaky(), Block(width), leaky())
        self.p_conv = nn.Sequential(conv(2 * width, width, 5), leaky(), Block(width), leaky(), conv(width, 3, 1))

    def transform(self, gathered_tele: Tensor, enlarged: Tensor, cell: int) -> Tensor:
        """Returns each cell's row scale, column scale and turn (B, 3, h, w), all 1 for no change."""
        first, *rest = self.p_conv
        x = torch.cat([self.conv1(gathered_tele), self.conv1(enlarged)], dim=1)
        # The stride is given here because the two modes share these weights.
        x = F.conv2d(x, first.get_parameter("weight"), first.get_parameter("bias"), stride=cell, padding=2)
        for layer in rest:
            x = layer(x)
        return 1 + x

    def forward(self, values: Tensor, gathered_tele: Tensor, enlarged: Tensor, cell: int) -> Tensor:
        transform = self.transform(gathered_tele, enlarged, cell).clamp(-3, 3)
        row_scale, column_scale, turn = F.interpolate(transform, scale_factor=cell).unbind(1)
        angle = (turn - 1) * math.pi / 3
        rows, columns = (torch.arange(side, device=values.device) for side in values.shape[2:])
        rows = rows[:, None]
        u, w = rows % cell - (cell - 1) / 2, columns % cell - (cell - 1) / 2
        down, across = row_scale * u, column_scale * w
        return _read(
            values,
            rows - u + down * angle.cos() - across * angle.sin(),
            columns - w + down * angle.sin() + across * angle.cos(),
        )


def _read(values: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Returns `values` (B, C, H, W) at positions (B, H, W), read bilinearly with one pixel of reflected padding.

    Beyond the padding both neighbours are the edge and each weighs 1, as the official weights have learned.
    """
    padded = F.pad(values, [1] * 4, "reflect")
    height, width = padded.shape[2:]
    flat, total = padded.flatten(2), torch.zeros_like(values)
    for row, row_weight in _neighbours(rows + 1, height):
        for column, column_weight in _neighbours(columns + 1, width):
            index = (row * width + column).flatten(1)[:, None].expand(-1, flat.shape[1], -1)
            total = total + flat.gather(2, index).unflatten(2, rows.shape[1:]) * (row_weight * column_weight)[:, None]
    return total


def _neighbours(position: Tensor, length: int) -> list[tuple[Tensor, Tensor]]:
    floor, inside = position.detach().floor(), position.clamp(0, length - 1)
    before, after = floor.clamp(0, length - 1), (floor + 1).clamp(0, length - 1)
    return [(before.long(), 1 - (inside - before)), (after.long(), 1 - (after - inside))]
