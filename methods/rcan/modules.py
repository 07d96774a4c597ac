from spandrel.architectures.RCAN import RCAN
from torch import Tensor, nn

from baselines.edsr import start_as_interpolator
from methods.interface import Input
from methods.modules import NetworkPart
from methods.rcan.facts import Rcan


class RcanPart(NetworkPart[Rcan]):
    def build(self) -> nn.Module:
        rcan = self.settings
        network = RCAN(scale=self.spec.scale, n_resgroups=rcan.groups, n_resblocks=rcan.blocks, n_feats=rcan.width)
        for shift in (network.sub_mean, network.add_mean):
            shift.requires_grad_(False)
        if rcan.warm_start:
            start_as_interpolator(network)
        return network

    def inner(self) -> list[nn.Module]:
        return [self.network.get_submodule("body")]

    def forward(self, low: Input) -> Tensor:
        return self.network(low.pixels.clone())  # it scales its input in place
