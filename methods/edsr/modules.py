from torch import nn

from baselines.edsr import Edsr as Network
from baselines.edsr import start_as_interpolator
from methods.edsr.facts import Edsr
from methods.modules import NetworkPart
from zoomkit.nets.checkpoints import State


class EdsrPart(NetworkPart[Edsr]):
    def build(self) -> nn.Module:
        network = self._sized(self.settings.width, self.settings.blocks)
        if self.settings.warm_start:
            start_as_interpolator(network)
        return network

    def inner(self) -> list[nn.Module]:
        return [self.network.get_submodule("body")]

    def fit_to(self, state: State) -> None:
        blocks = sum(name.endswith(".body.0.weight") for name in state)
        if "head.0.weight" in state and 0 < blocks <= self.settings.blocks:  # the halo covers no more
            self.network = self._sized(len(state["head.0.weight"]), blocks)

    def _sized(self, width: int, blocks: int) -> Network:
        return Network(self.spec.scale, width, blocks, self.settings.gain or (0.1 if width >= 256 else 1))
