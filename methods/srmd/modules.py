from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines import srmd
from baselines.degradation import compose, reduce
from baselines.kernelgan import estimate_kernel, for_scale
from methods.interface import Batch, Input, Zoomer
from methods.modules import NetworkPart
from methods.srmd.facts import Srmd
from zoomkit.nets.checkpoints import State, read_matlab, read_state


class SrmdPart(NetworkPart[Srmd]):
    def build(self) -> nn.Module:
        settings = self.settings
        network = srmd.Srmd(self.spec.scale, settings.width, settings.layers, settings.max_noise > 0, self._widest())
        if settings.warm_start:
            network.start_as_interpolator()
        return network

    def _widest(self) -> float | None:
        return self.spec.scale if self.settings.mild_blurs else None

    def loss(self, batch: Batch) -> Tensor:
        target, scale = batch.target, self.spec.scale
        blurs = srmd.random_blurs(len(target), self._widest()).to(target)
        noise = torch.rand(len(target), device=target.device) * self.settings.max_noise / 255
        noise = noise * (torch.rand_like(noise) >= 0.1)  # A tenth of the samples have none.
        low = reduce(target, compose(blurs, scale), scale)
        return F.l1_loss(self.network(low + noise[:, None, None, None] * torch.randn_like(low), blurs, noise), target)

    def read_weights(self, path: Path) -> State:
        assert self.settings.pca is not None
        return read_state(path) | {"projection": torch.tensor(read_matlab(self.settings.pca, "P")).float()}

    def fit_to(self, state: State) -> None:
        """SRMD and SRMDNF differ only in the first layer."""
        noise_free = "model.0.weight" in state and state["model.0.weight"].shape[1] == 3 + srmd.CODE
        self.network = srmd.Srmd(self.spec.scale, self.settings.width, self.settings.layers, not noise_free)


class SrmdZoomer(Zoomer[Srmd]):
    def adapt(self, whole: Input) -> Tensor:
        if self.method.kernel == "bicubic":
            return srmd.delta().to(whole.pixels)
        kernel = estimate_kernel(whole.pixels, **self.method.search.model_dump())
        return srmd.nearest_blur(for_scale(kernel, self.scale), self.scale)

    def predict(self, tile: Input, state: Tensor) -> Tensor:
        return self.parts.get_submodule("network.network")(
            tile.pixels, state, state.new_tensor([self.method.noise / 255])
        )
