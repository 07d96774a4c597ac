from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines import ikc
from baselines.degradation import compose, reduce
from methods.facts import PartSpec
from methods.ikc.facts import Ikc
from methods.interface import Batch, Input, Zoomer
from methods.modules import NetworkPart
from zoomkit.nets.checkpoints import State, read_state
from zoomkit.tiling import Box


class IkcPart(NetworkPart[Ikc]):
    def setup(self, stage: str) -> None:
        self.register_buffer("axes", ikc.code_axes(), persistent=False)

    def degrade(self, target: Tensor) -> tuple[Tensor, Tensor]:
        """A blurred and reduced input, and its blur's code."""
        blurs = ikc.blurs(0.2 + 3.8 * torch.rand(len(target), device=target.device))
        return reduce(target, compose(blurs, 4), 4), blurs.flatten(1) @ self.get_buffer("axes").T


class SftmdPart(IkcPart):
    def build(self) -> nn.Module:
        network = ikc.Sftmd(self.settings.width, self.settings.blocks)
        if self.settings.warm_start:
            network.start_as_interpolator()
        return network

    def loss(self, batch: Batch) -> Tensor:
        return F.l1_loss(self.network(*self.degrade(batch.target)), batch.target)

    def read_weights(self, path: Path) -> State:
        """The official file also holds a branch that is never run."""
        return {name: tensor for name, tensor in read_state(path).items() if not name.startswith("sft_branch.")}


class PredictorPart(IkcPart):
    def build(self) -> nn.Module:
        return ikc.Predictor(self.settings.estimator_width)

    def loss(self, batch: Batch) -> Tensor:
        low, code = self.degrade(batch.target)
        return F.mse_loss(self.network(low), code)


class CorrectorPart(IkcPart):
    def __init__(self, spec: PartSpec, parents: Mapping[str, nn.Module]) -> None:
        super().__init__(spec, parents)
        self.frozen = [parent.get_submodule("network") for parent in parents.values()]  # neither trained nor saved

    def build(self) -> nn.Module:
        return ikc.Corrector(self.settings.estimator_width)

    def loss(self, batch: Batch) -> Tensor:
        sftmd, predictor = (network.to(self.device) for network in self.frozen)
        low, wanted = self.degrade(batch.target)
        code, losses = predictor(low).detach(), []
        for _ in range(ikc.ROUNDS):
            with torch.no_grad():
                enlarged = sftmd(low, code).clamp(0, 1)
            code = self.network(enlarged, code.detach())
            losses.append(F.mse_loss(code, wanted))
        return torch.stack(losses).mean()


class IkcZoomer(Zoomer[Ikc]):
    def _network(self, name: str) -> nn.Module:
        return self.parts.get_submodule(f"{name}.network")

    def adapt(self, whole: Input) -> Tensor:
        low, (height, width) = whole.pixels, whole.pixels.shape[2:]
        if side := self.method.code_side:
            low = low[Box.at(height // 2, width // 2, 0, 0).grown(side // 2, height, width).index]
        code = self._network("predictor")(low)
        for _ in range(self.method.corrections):
            code = self._network("corrector")(self._network("sftmd")(low, code).clamp(0, 1), code)
        return code

    def predict(self, tile: Input, state: Tensor) -> Tensor:
        return self._network("sftmd")(tile.pixels, state)
