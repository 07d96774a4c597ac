from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.common import luma, with_luma
from baselines.degradation import bicubic_kernel, reduce
from baselines.lapsrn import LapSrn as Network
from methods.interface import Batch, Input
from methods.lapsrn.facts import LapSrn
from methods.modules import NetworkPart
from methods.slow_biases import optimiser_with_slow_biases
from zoomkit.nets.checkpoints import State, from_matlab, read_matlab, read_state
from zoomkit.nets.losses.pixels import charbonnier


class LapSrnPart(NetworkPart[LapSrn]):
    def build(self) -> nn.Module:
        return Network(self.spec.scale, self.settings.width, self.settings.depth)

    def forward(self, low: Input) -> Tensor:
        return with_luma(self.enlarge(low.pixels), self.network(luma(low.pixels))[-1])

    def loss(self, batch: Batch) -> Tensor:
        target, losses = luma(batch.target), []
        for output in self.network(luma(batch.input.pixels)):
            factor = target.shape[2] // output.shape[2]
            error = charbonnier(output, reduce(target, bicubic_kernel(factor), factor))
            losses.append((F.avg_pool2d(batch.confidence, factor) * error).sum())
        return torch.stack(losses).sum() / len(target)  # summed over pixels, which the published rate assumes

    def configure_optimizers(self) -> Any:
        return optimiser_with_slow_biases(self.network, self.spec)

    def fit_to(self, state: State) -> None:
        """The official x8 file has five layers in a level, and the others ten."""
        depth = sum(name.startswith("level1_conv") and name.endswith(".weight") for name in state)
        if 0 < depth <= self.settings.depth:  # The halo covers no more.
            self.network = Network(self.spec.scale, self.settings.width, depth)

    def read_weights(self, path: Path) -> State:
        if path.suffix.lower() != ".mat":
            return read_state(path)
        own, kinds = self.network.state_dict(), {"_f": ".weight", "_b": ".bias"}
        named = {p["name"][:-2] + kinds.get(p["name"][-2:], ""): p["value"] for p in read_matlab(path, "net")["params"]}
        return {name: from_matlab(array, own.get(name, torch.empty(0))) for name, array in named.items()}
