from torch import nn

from baselines.edsr import Edsr as Network
from baselines.edsr import start_as_interpolator
from methods.edsr.facts import Edsr
from methods.modules import NetworkPart
from zoomkit.nets.checkpoints import State


class EdsrPart(NetworkPart[Edsr]):
    def build(self) -> nn.Module:
        edsr = self.settings
        network = Network(self.spec.scale, edsr.width, edsr.blocks, edsr.gain)
        if edsr.warm_start:
            start_as_interpolator(network)
        return network

    def fit_to(self, state: State) -> None:
        """The official files come in two sizes. No file records its gain, so other sizes need their settings."""
        if "body.16.weight" in state and len(state["body.16.weight"]) == 64 and self.settings.width == 256:
            self.network = Network(self.spec.scale, 64, 16, 1)
