import torch
from torch import Tensor, nn

from baselines.common import luma, with_luma
from baselines.lp_kpn import LpKpn as Network
from baselines.lp_kpn import gaussian_pyramid
from methods.interface import Batch, Input
from methods.lp_kpn.facts import LpKpn
from methods.modules import NetworkPart


class LpKpnPart(NetworkPart[LpKpn]):
    def build(self) -> nn.Module:
        network = Network(self.settings.width, self.settings.blocks, self.settings.head_width)
        if self.settings.warm_start:
            network.start_as_identity()
        return network

    def forward(self, low: Input) -> Tensor:
        enlarged = self.enlarge(low.pixels)
        return with_luma(enlarged, self.network(luma(enlarged))[-1])

    def loss(self, batch: Batch) -> Tensor:
        outputs = self.network(luma(self.enlarge(batch.input.pixels)))
        levels = zip(outputs, gaussian_pyramid(luma(batch.target)), gaussian_pyramid(batch.confidence), strict=True)
        errors = torch.stack([(weight * (ours - wanted).square()).mean() for ours, wanted, weight in levels])
        return errors.sum() * batch.target[0, 0].numel() / 2  # at a sum's size, or weight decay would swamp it
