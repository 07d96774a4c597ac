"""DCSR's network. At width 64 with 4 blocks, its state dict is that of the official files."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.common import start_passing, start_silent
from baselines.dcsr.attention import Alignment, Matcher
from baselines.dcsr.layers import Encoder, Group, doubled, leaky, two_layers
from zoomkit.nets.blocks import conv


class Dcsr(nn.Module):
    """Maps the wide view (B, 3, h, w) and a tele view (B, 3, H, W) with even sides to (B, 3, 2h, 2w).

    With `full_resolution` there is one match for each 2x2 input pixels. Then h and w must be even, and H and W
    multiples of 4.
    """

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        w, half, quarter = width, width // 2, width // 4
        self.feature_match = Matcher(w)
        self.ref_encoder1, self.res1 = two_layers(3, w, w), Group(w, blocks)
        self.ref_encoder2, self.res2 = two_layers(w, w, w, stride=2), Group(w, blocks)
        self.input_encoder = Encoder(w, 2 * blocks)
        self.fusion1, self.decoder1 = two_layers(2 * w, w, w, 5), Group(w, 2 * blocks)
        self.fusion2, self.decoder2 = two_layers(2 * w, w, w, 5), Group(w, blocks)
        self.decoder_tail = nn.Sequential(conv(w, half), leaky(), conv(half, 3))
        self.alpha1, self.alpha2 = two_layers(1, quarter, w, 7), two_layers(1, quarter, w, 7)
        self.alpha3 = two_layers(4, half, 3, 7)
        self.aa1, self.aa3 = (nn.ModuleDict({"align": Alignment(half)}) for _ in range(2))

    def forward(self, low: Tensor, tele: Tensor, full_resolution: bool = False) -> Tensor:
        cell, match = 4 if full_resolution else 2, self.feature_match(low, tele, full_resolution)
        guides = match.gather(tele, cell), doubled(low), cell
        fine = self.res1(self.ref_encoder1(tele))
        coarse = match.gather(self.res2(self.ref_encoder2(fine)), cell // 2)
        fine = self.aa3["align"](match.gather(fine, cell), *guides)
        detail = self.aa1["align"](match.gather(tele - doubled(F.avg_pool2d(tele, 2)), cell), *guides)

        confidence = doubled(match.confidence) if full_resolution else match.confidence
        x = self.input_encoder(low)
        x = self.decoder1(x + self.alpha1(confidence) * self.fusion1(torch.cat([coarse, x], dim=1)))
        x, confidence = doubled(x), doubled(confidence)
        x = self.decoder2(x + self.alpha2(confidence) * self.fusion2(torch.cat([fine, x], dim=1)))
        return self.decoder_tail(x) + detail * self.alpha3(torch.cat([confidence, detail], dim=1))

    def start_as_interpolator(self) -> None:
        """Changes only the initial weights, so that a short training need not learn to copy its input."""
        start_passing(self.input_encoder.conv_head, self.decoder_tail[0], self.decoder_tail[2])
        for group in (self.input_encoder, self.decoder1, self.decoder2):
            start_silent(group.conv_tail)
        for layers in (self.fusion1, self.fusion2, self.alpha3):
            start_silent(layers.get_submodule("1.0"))
