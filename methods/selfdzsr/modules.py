from collections.abc import Mapping
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines import selfdzsr
from baselines.matching import start_from_vgg
from methods.facts import PartSpec
from methods.interface import Batch, Input, Zoomer
from methods.modules import NetworkPart
from methods.selfdzsr.facts import SelfDzsr
from zoomkit.nets.vgg import VggFeatures
from zoomkit.tiling import Box

_NOISE = 3 / 255  # the most that is added to the auxiliary input
_DESCRIBED = 256  # side of the middle of the overlap that the predictor sees


class GeneratorPart(NetworkPart[SelfDzsr]):
    def build(self) -> nn.Module:
        return selfdzsr.AuxiliaryGenerator(self.spec.scale, self.settings.width)

    def loss(self, batch: Batch) -> Tensor:
        generator, low = cast(selfdzsr.AuxiliaryGenerator, self.network), batch.input.pixels
        return F.l1_loss(generator(batch.target, low), low) + 100 * generator.off_centre()


class SelfDzsrPart(NetworkPart[SelfDzsr]):
    def __init__(self, spec: PartSpec, parents: Mapping[str, nn.Module]) -> None:
        super().__init__(spec, parents)
        self.generator = parents["generator"].get_submodule("network").requires_grad_(False) if parents else None

    def build(self) -> nn.Module:
        settings = self.settings
        network = selfdzsr.SelfDzsr(self.spec.scale, settings.width, settings.blocks, settings.warm_start)
        return nn.ModuleDict({"zoom": network, "matcher": selfdzsr.Matcher(settings.matcher_width)})

    def setup(self, stage: str) -> None:
        """Only training reads VGG. The matcher's copy is saved with the weights."""
        for stem in self.network.get_submodule("matcher.stems").children():
            start_from_vgg(stem, "vgg16")
        backbone = self.settings.perceptual
        self.features = None if backbone == "none" else VggFeatures(backbone, ["relu3_2", "relu4_2", "relu5_2"])

    def describe(self, low: Input) -> Tensor:
        assert low.tele is not None and low.overlap is not None
        box = low.overlap.middle(_DESCRIBED, _DESCRIBED)
        network = cast(selfdzsr.SelfDzsr, self.network.zoom)
        return network.describe(low.pixels[box.index], low.tele[box.within(low.overlap).times(self.spec.scale).index])

    def zoom(self, low: Input, vector: Tensor, guide: Tensor | None = None) -> Tensor:
        network, matcher = self.network.children()
        return network(low.pixels, *low.nearest_tele(), vector, matcher, guide)

    def loss(self, batch: Batch) -> Tensor:
        assert self.generator is not None
        guide = self.generator(batch.target, batch.input.pixels)
        guide = guide + _NOISE * torch.rand_like(guide[Box(0, 0, 1, 1).index][:, :1]) * torch.randn_like(guide)
        output = self.zoom(batch.input, self.describe(batch.input), guide)
        loss = F.l1_loss(output, batch.target)
        if not self.features:
            return loss
        layers = zip((1, 1, 2), self.features(output), self.features(batch.target), strict=True)
        return loss + 0.08 * sum(weight * selfdzsr.sliced_wasserstein(a, b) for weight, a, b in layers)


class SelfDzsrZoomer(Zoomer[SelfDzsr]):
    def adapt(self, whole: Input) -> Tensor:
        return cast(SelfDzsrPart, self.parts["network"]).describe(whole)

    def predict(self, tile: Input, state: Tensor) -> Tensor:
        return cast(SelfDzsrPart, self.parts["network"]).zoom(tile, state)
