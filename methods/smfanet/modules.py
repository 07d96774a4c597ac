import torch
from torch import nn

from baselines.common import start_enlarging, start_passing, start_silent
from baselines.smfanet import SmfaNet as Network
from methods.modules import NetworkPart
from methods.smfanet.facts import SmfaNet
from zoomkit.nets.checkpoints import State


class SmfaNetPart(NetworkPart[SmfaNet]):
    def build(self) -> nn.Module:
        network = Network(self.spec.scale, self.settings.width, self.settings.blocks)
        if self.settings.warm_start:
            start_passing(network.to_feat)
            with torch.no_grad():
                network.to_feat.weight[:3] /= 2  # The image reaches the end twice: through the blocks, and past them.
            for block in network.feats:
                start_silent(block.get_submodule("smfa.linear_2"))
                start_silent(block.get_submodule("pcfn.conv_2"))
            start_enlarging(network.to_img[0], self.spec.scale)
        return network

    def fit_to(self, state: State) -> None:
        if "to_feat.weight" in state:
            blocks = sum(name.endswith(".smfa.alpha") for name in state)
            self.network = Network(self.spec.scale, len(state["to_feat.weight"]), blocks)
