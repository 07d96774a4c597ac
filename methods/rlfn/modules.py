import re
from pathlib import Path

from torch import nn

from baselines.common import start_enlarging, start_passing, start_silent
from baselines.rlfn import Block
from baselines.rlfn import Rlfn as Network
from methods.modules import NetworkPart
from methods.rlfn.facts import Rlfn
from zoomkit.nets.checkpoints import State, read_state

# Some copies of the challenge's network name its layers as IMDN does.
_OTHER_NAMES = {r"^fea_conv\.": "conv_1.", r"^B(\d+)\.": r"block_\1.", r"^LR_conv\.": "conv_2."}


class RlfnPart(NetworkPart[Rlfn]):
    def build(self) -> nn.Module:
        settings, scale = self.settings, self.spec.scale
        network = Network(scale, settings.width, settings.blocks, settings.width, settings.gate_width)
        if settings.warm_start:
            start_passing(network.conv_1)
            start_silent(network.conv_2)
            start_enlarging(network.upsampler[0], scale)
        return network

    def inner(self) -> list[nn.Module]:
        return [layer for layer in self.network.children() if isinstance(layer, Block)]

    def read_weights(self, path: Path) -> State:
        state = read_state(path)
        for pattern, usual in _OTHER_NAMES.items():
            state = {re.sub(pattern, usual, name): tensor for name, tensor in state.items()}
        return state

    def fit_to(self, state: State) -> None:
        layers = [f"{layer}.weight" for layer in ("conv_1", "block_1.c1_r", "block_1.esa.conv1")]
        if all(name in state for name in layers):
            width, inner_width, gate_width = (len(state[name]) for name in layers)
            blocks = sum(name.endswith(".c5.weight") for name in state)
            self.network = Network(self.spec.scale, width, blocks, inner_width, gate_width)
