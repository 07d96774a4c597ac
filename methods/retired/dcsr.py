"""Release 0.1.0's DCSR."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods.retired.matching import best_matches, spread
from zoomkit.nets.blocks import Residual, conv
from zoomkit.nets.resample import Bicubic, sample_at


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs, size, stride=stride), nn.LeakyReLU(0.2, inplace=True))


def _block(width: int) -> Residual:
    return Residual(_layer(width, width), conv(width, width))


def _blocks(count: int, width: int) -> Residual:
    return Residual(*(_block(width) for _ in range(count)), conv(width, width))


class PatchAlignment(nn.Module):
    """Resamples each 2x2 patch of the gathered reference with two predicted scales and a rotation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.each = nn.Sequential(_layer(3, width, 5), _block(width))
        self.both = nn.Sequential(_layer(2 * width, width, 5, 2), _block(width), conv(width, 3, 1))

    def forward(self, values: Tensor, enlarged: Tensor, gathered: Tensor) -> Tensor:
        predicted = (1 + self.both(torch.cat([self.each(enlarged), self.each(gathered)], dim=1))).clamp(-3, 3)
        across, down, turn = F.interpolate(predicted, scale_factor=2).unbind(1)
        angle = (turn - 1) * math.pi / 3
        rows, columns = (torch.arange(side, device=values.device) % 2 - 0.5 for side in values.shape[2:])
        x, y = across * columns, down * rows[:, None]
        moved = x * angle.cos() - y * angle.sin() - columns, x * angle.sin() + y * angle.cos() - rows[:, None]
        return sample_at(values, torch.stack(moved, dim=1))


class Dcsr(nn.Module):
    """The wide view (B, 3, h, w) and a tele view (B, 3, 2H, 2W) to (B, 3, 2h, 2w).

    With `skip`, which is not in the paper, the network adds to the bicubic enlargement.
    """

    def __init__(self, width: int, blocks: int, skip: bool) -> None:
        super().__init__()
        w, half, quarter, self.skip = width, width // 2, width // 4, skip
        self.enlarge = Bicubic("rgb", 2)
        self.matcher = nn.Sequential(
            conv(3, 3, 1),  # The stored weights make this ImageNet's normalisation.
            *(conv(3, w), nn.ReLU(), conv(w, w), nn.ReLU(), nn.MaxPool2d(2), conv(w, 2 * w), nn.ReLU()),
            _layer(2 * w, quarter, 1),
        )
        self.fine = nn.Sequential(_layer(3, w), _layer(w, w), _blocks(blocks, w))
        self.coarse = nn.Sequential(_layer(w, w, stride=2), _layer(w, w), _blocks(blocks, w))
        self.encoder = nn.Sequential(_layer(3, w), _blocks(2 * blocks, w))
        self.fusions = nn.ModuleList(nn.Sequential(_layer(2 * w, w, 5), _layer(w, w)) for _ in range(2))
        self.gates = nn.ModuleList(nn.Sequential(_layer(1, quarter, 7), _layer(quarter, w)) for _ in range(2))
        self.decoders = nn.ModuleList([_blocks(2 * blocks, w), _blocks(blocks, w)])
        self.tail = nn.Sequential(_layer(w, half), conv(half, 3))
        self.detail_gate = nn.Sequential(_layer(4, half, 7), conv(half, 3))
        self.align_features, self.align_detail = PatchAlignment(half), PatchAlignment(half)

    def forward(self, low: Tensor, tele: Tensor) -> Tensor:
        enlarged, soft = self.enlarge(low), self.enlarge(F.avg_pool2d(tele, 2))
        shift, trust = best_matches(self.matcher(enlarged), self.matcher(soft))
        fine, shift2, trust2 = self.fine(tele), spread(shift, 2), F.interpolate(trust, scale_factor=2, mode="bilinear")
        gathered = sample_at(tele, shift2, "nearest")
        x = self._fuse(0, self.encoder(low), sample_at(self.coarse(fine), shift, "nearest"), trust)
        features = self.align_features(sample_at(fine, shift2, "nearest"), enlarged, gathered)
        x = self._fuse(1, F.interpolate(x, scale_factor=2, mode="bicubic"), features, trust2)
        detail = self.align_detail(sample_at(tele - soft, shift2, "nearest"), enlarged, gathered)
        output = self.tail(x) + detail * self.detail_gate(torch.cat([trust2, detail], dim=1))
        return output + enlarged if self.skip else output

    def _fuse(self, level: int, x: Tensor, reference: Tensor, trust: Tensor) -> Tensor:
        fused = self.fusions[level](torch.cat([reference, x], dim=1))
        return self.decoders[level](x + self.gates[level](trust) * fused)
