from torch import nn

from baselines.common import start_enlarging, start_passing, start_silent
from baselines.imdn import Block
from baselines.imdn import Imdn as Network
from methods.imdn.facts import Imdn
from methods.modules import NetworkPart
from zoomkit.nets.checkpoints import State


class ImdnPart(NetworkPart[Imdn]):
    def build(self) -> nn.Module:
        network = Network(self.spec.scale, self.settings.width, self.settings.blocks)
        if self.settings.warm_start:
            start_passing(network.fea_conv)
            start_silent(network.LR_conv)
            start_enlarging(network.upsampler[0], self.spec.scale)
        return network

    def inner(self) -> list[nn.Module]:
        return [layer for layer in self.network.children() if isinstance(layer, Block)]

    def fit_to(self, state: State) -> None:
        blocks = sum(name.endswith(".c5.weight") for name in state)
        if "fea_conv.weight" in state and blocks:
            self.network = Network(self.spec.scale, len(state["fea_conv.weight"]), blocks)
