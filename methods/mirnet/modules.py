from pathlib import Path

from torch import Tensor, nn

from baselines.common import start_silent
from baselines.mirnet import MirNet as Network
from methods.interface import Batch, Input
from methods.mirnet.facts import MirNet
from methods.modules import NetworkPart
from zoomkit.nets.checkpoints import State, read_state
from zoomkit.nets.losses.pixels import charbonnier


class MirNetPart(NetworkPart[MirNet]):
    def build(self) -> nn.Module:
        network = Network(self.settings.width, self.settings.groups, self.settings.blocks)
        if self.settings.warm_start:
            start_silent(network.conv_out)
        return network

    def forward(self, low: Input) -> Tensor:
        mean = low.pixels.mean(dim=(2, 3), keepdim=True) if self.settings.subtract_mean else 0
        return self.network(self.enlarge(low.pixels) - mean) + mean

    def loss(self, batch: Batch) -> Tensor:
        return (batch.confidence * charbonnier(self(batch.input).clamp(0, 1), batch.target)).mean()

    def read_weights(self, path: Path) -> State:
        """The official file also stores each blur-pool's fixed filter."""
        return {name: tensor for name, tensor in read_state(path).items() if not name.endswith(".filt")}
