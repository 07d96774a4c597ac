from typing import Any, cast

from torch import Tensor, nn

from baselines.common import luma, with_luma
from baselines.lp_kpn import LpKpn as Network
from methods.interface import Batch, Input
from methods.lp_kpn.facts import LpKpn
from methods.modules import NetworkPart
from methods.slow_biases import optimiser_with_slow_biases


class LpKpnPart(NetworkPart[LpKpn]):
    def build(self) -> nn.Module:
        network = Network(self.settings.width, self.settings.blocks, self.settings.head_width)
        if self.settings.warm_start:
            network.start_as_identity()
        return network

    def forward(self, low: Input) -> Tensor:
        enlarged = self.enlarge(low.pixels)
        return with_luma(enlarged, self.network(luma(enlarged)))

    def loss(self, batch: Batch) -> Tensor:
        enlarged = luma(self.enlarge(batch.input.pixels))
        return cast(Network, self.network).loss(enlarged, luma(batch.target), batch.confidence)

    def configure_optimizers(self) -> Any:
        return optimiser_with_slow_biases(self.network, self.spec)
