from typing import cast

from torch import Tensor, nn

from methods.interface import Batch, Input, Zoomer
from methods.modules import NetworkPart
from methods.zic_plus.facts import ZicPlus
from zic import plus

_DIRECT_WEIGHT, _LENS_WEIGHT = 0.1, 0.03
_UNSEEN_ERROR = 1e-3  # It is about a quarter of an 8-bit level.


class ZicPlusPart(NetworkPart[ZicPlus]):
    def build(self) -> nn.Module:
        return plus.ZicPlus(self.spec.scale, self.settings.corrections, self.settings.width, self.settings.blocks)

    def inner(self) -> list[nn.Module]:
        return [self.network.get_submodule("body")]

    def loss(self, batch: Batch) -> Tensor:
        gains = batch.input.gains
        target = batch.target * gains
        y, spec = batch.input.pixels * gains, self.spec
        y, lens = plus.vary_lens(y, target, self.settings.varied, spec.scale, spec.raw_geometry)
        output, direct, estimated = self.network(y)
        weight = batch.confidence * (5 * target + 0.1) ** -0.275  # halfway to the slope of the sRGB curve
        loss = _relative_error(output, target, weight)
        if estimated is None:
            return loss
        alone = _relative_error(direct, target, weight)
        return loss + _DIRECT_WEIGHT * alone + _LENS_WEIGHT * (estimated - lens).square().mean()


def _relative_error(output: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """The mean of the logarithms of the crops' errors, so that a decibel counts as much in a soft crop as in a sharp.

    Sharp crops have far larger errors, and under a plain mean a halo around whatever is soft would cost almost nothing.
    """
    squared = (weight * (output - target)).square().mean(dim=(1, 2, 3))
    return (squared / _UNSEEN_ERROR**2).log1p().mean() / 2


class ZicPlusZoomer(Zoomer[ZicPlus]):
    @property
    def network(self) -> plus.ZicPlus:
        return cast(plus.ZicPlus, self.parts.get_submodule("network.network"))

    def adapt(self, whole: Input) -> Tensor:
        y = plus.below_white(whole.pixels * whole.gains, whole.gains)
        return self.network.coefficients(y, self.method.halo(self.scale))

    def predict(self, tile: Input, state: Tensor) -> Tensor:
        gains = tile.gains
        y = tile.pixels * gains
        return plus.with_highlights(self.network.compose(plus.below_white(y, gains), state), y, gains) / gains
