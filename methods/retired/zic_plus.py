"""zic+ with a skip for each plane, or with a trunk that has biases and sees the image's level, or with both."""

import torch
from torch import Tensor, nn

from zic import plus
from zoomkit.nets.blocks import conv
from zoomkit.nets.resample import Bicubic


class ZicPlus(plus.ZicPlus):
    def __init__(
        self, scale: int, corrections: int, width: int, blocks: int, demosaiced_skip: bool, bias_free: bool
    ) -> None:
        super().__init__(scale, corrections, width, blocks)
        self.demosaiced_skip, self.bias_free = demosaiced_skip, bias_free
        if not demosaiced_skip:
            self.bicubic = Bicubic("raw", scale)
        if not bias_free:
            self.first = conv(8, width)
            for layer in self.body.modules():
                if isinstance(layer, nn.Conv2d):
                    layer.bias = nn.Parameter(torch.zeros(layer.out_channels))

    def _prepared(self, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        y = plus.equal_greens(y) if self.demosaiced_skip else y
        detail, level = plus.detail_and_level(y)
        return y, detail if self.bias_free else torch.cat([detail, 2 * level - 1], dim=1), level
