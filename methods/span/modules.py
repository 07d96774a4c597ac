from pathlib import Path

from torch import nn

from baselines.span import Branched, Fused, fold_state, start_as_interpolator
from baselines.span import Span as Network
from methods.modules import NetworkPart
from methods.span.facts import Span
from zoomkit.nets.checkpoints import State, read_state


class SpanPart(NetworkPart[Span]):
    def build(self) -> nn.Module:
        network = Network(self.spec.scale, self.settings.width, Branched)
        if self.settings.warm_start:
            start_as_interpolator(network, self.spec.scale)
        return network

    def read_weights(self, path: Path) -> State:
        return fold_state(read_state(path))

    def fit_to(self, state: State) -> None:
        if "conv_cat.weight" in state:
            layer = Branched if "conv_1.sk.weight" in state else Fused
            self.network = Network(self.spec.scale, len(state["conv_cat.weight"]), layer)
