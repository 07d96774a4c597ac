from pathlib import Path

import torch
from torch import Tensor, nn

from baselines.common import luma, with_luma
from baselines.vdsr import Vdsr as Network
from methods.interface import Batch, Input
from methods.modules import NetworkPart
from methods.vdsr.facts import Vdsr
from zoomkit.nets.checkpoints import State, from_matlab, read_matlab, read_state


class VdsrPart(NetworkPart[Vdsr]):
    def build(self) -> nn.Module:
        return Network(self.settings.width, self.settings.layers)

    def forward(self, low: Input) -> Tensor:
        enlarged = self.enlarge(low.pixels)
        return with_luma(enlarged, self.network(luma(enlarged)))

    def loss(self, batch: Batch) -> Tensor:
        error = batch.confidence * (luma(self(batch.input)) - luma(batch.target)).square()
        return error.sum() / (2 * len(error))  # summed over pixels, which the published rate and clipping assume

    def read_weights(self, path: Path) -> State:
        if path.suffix.lower() != ".mat":
            return read_state(path)
        model, own = read_matlab(path, "model"), self.network.state_dict()
        named = {f"body.{2 * n}.{kind}": array for kind in ("weight", "bias") for n, array in enumerate(model[kind])}
        return {name: from_matlab(array, own.get(name, torch.empty(0))) for name, array in named.items()}
