from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from torch import Tensor, nn
from torch.nn import functional as F

from baselines.matching import most_alike_window, start_from_vgg
from baselines.selfdzsr import network
from baselines.selfdzsr.generator import AuxiliaryGenerator
from baselines.selfdzsr.matcher import Matcher
from baselines.selfdzsr.network import TeleViews
from baselines.selfdzsr.training import aligned_pair, noisy_guide, random_views, sliced_wasserstein
from methods.facts import PartSpec
from methods.interface import Batch, Input, Zoomer, optimiser_for
from methods.modules import NetworkPart
from methods.selfdzsr.facts import CENTRE_SIDE, FLOW_MARGIN, SelfDzsr
from zoomkit.nets.checkpoints import load_whole, read_state
from zoomkit.nets.vgg import VggFeatures
from zoomkit.tiling import Box

_PUBLISHED_WIDTH = 64


class MatcherPart(NetworkPart[SelfDzsr]):
    """The authors' matcher, which is only ever given."""

    def build(self) -> nn.Module:
        return Matcher(_PUBLISHED_WIDTH)

    def load_given(self, path: Path) -> None:
        load_whole(self.network, read_state(path), path, "SelfDZSR's matcher")


class GeneratorPart(NetworkPart[SelfDzsr]):
    """The generator's first training, on its own."""

    def build(self) -> nn.Module:
        settings = self.settings
        built = AuxiliaryGenerator(self.spec.scale, _PUBLISHED_WIDTH if settings.generator_weights else settings.width)
        if settings.warm_start:
            built.start_as_average()
        return built

    def load_given(self, path: Path) -> None:
        load_whole(self.network, read_state(path), path, f"SelfDZSR's generator x{self.spec.scale}")

    def loss(self, batch: Batch) -> Tensor:
        low, target = aligned_pair(batch.input.pixels, batch.target, FLOW_MARGIN)
        return cast(AuxiliaryGenerator, self.network).loss(self.network(target, low), low)


class SelfDzsrPart(NetworkPart[SelfDzsr]):
    """The network with its frozen matcher. The generator goes on learning beside it, on its own loss alone."""

    def __init__(self, spec: PartSpec, parents: Mapping[str, nn.Module]) -> None:
        super().__init__(spec, parents)
        self.automatic_optimization = False
        if "matcher" in parents:
            self.network.matcher = parents["matcher"].get_submodule("network")
        if "generator" in parents:
            self.generator = cast(AuxiliaryGenerator, parents["generator"].get_submodule("network"))

    def build(self) -> nn.Module:
        settings = self.settings
        built = network.SelfDzsr(self.spec.scale, settings.width, settings.blocks)
        if settings.warm_start:
            built.start_as_interpolator()
        matcher = Matcher(_PUBLISHED_WIDTH if settings.matcher_weights else settings.matcher_width)
        return nn.ModuleDict({"zoom": built, "matcher": matcher})

    def load_given(self, path: Path) -> None:
        load_whole(self.network.get_submodule("zoom"), read_state(path), path, f"SelfDZSR x{self.spec.scale}")

    def setup(self, stage: str) -> None:
        """Only training reads VGG. The matcher's copy is saved with the weights."""
        if "matcher" not in self.spec.starts_from and not self.spec.exported:
            for stem in self.network.get_submodule("matcher").children():
                start_from_vgg(stem, "vgg16")
        backbone = self.settings.perceptual
        self.features = None if backbone == "none" else VggFeatures(backbone, ["relu3_2", "relu4_2", "relu5_2"])

    def configure_optimizers(self) -> Any:
        assert self.spec.train is not None
        at_half_rate = self.spec.but(train=self.spec.train.but(lr=self.spec.train.lr / 2))
        return [
            optimiser_for(self.network.parameters(), self.spec),
            optimiser_for(self.generator.parameters(), at_half_rate),
        ]

    def zoom(self, low: Tensor, views: TeleViews, guide: Tensor | None = None) -> Tensor:
        offsets = self.network.get_submodule("matcher")(low if guide is None else guide, views.reference)
        return self.network.get_submodule("zoom")(low, views, offsets, guide)

    def losses(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Returns the network's loss and the generator's."""
        low, target = aligned_pair(batch.input.pixels, batch.target, FLOW_MARGIN)
        generated = self.generator(target, low)
        output = self.zoom(low, random_views(low, target), noisy_guide(generated.detach(), target))
        loss = F.l1_loss(output, target)
        if self.features:
            layers = zip((1, 1, 2), self.features(output), self.features(target), strict=True)
            loss = loss + 0.08 * sum(weight * sliced_wasserstein(a, b) for weight, a, b in layers)
        return loss, self.generator.loss(generated, low)

    def loss(self, batch: Batch) -> Tensor:
        return self.losses(batch)[0]

    def training_step(self, batch: Batch, index: int) -> Tensor:
        loss, generator_loss = self.losses(batch)
        self.descend(loss, 0)
        self.descend(generator_loss, 1)
        self.log_dict({"train/loss": loss, "train/generator": generator_loss}, batch_size=len(batch.target))
        return loss.detach()


class SelfDzsrZoomer(Zoomer[SelfDzsr]):
    def adapt(self, whole: Input) -> tuple[Tensor, Tensor]:
        """Returns the centre pair, which every tile shares."""
        assert whole.tele is not None and whole.overlap is not None
        box = whole.overlap.middle(CENTRE_SIDE // self.scale, CENTRE_SIDE // self.scale)
        return whole.pixels[box.index], whole.tele[box.within(whole.overlap).times(self.scale).index]

    def predict(self, tile: Input, state: tuple[Tensor, Tensor]) -> Tensor:
        assert tile.tele is not None and tile.overlap is not None
        reference = tile.tele[most_alike_window(tile.pixels, tile.tele, zoom=1, by_histogram=True).index]
        place = tile.overlap.clipped(Box(0, 0, *tile.pixels.shape[2:]))
        pasted = tile.tele[place.within(tile.overlap).times(self.scale).index] if min(place.shape) else None
        return cast(SelfDzsrPart, self.parts["network"]).zoom(tile.pixels, TeleViews(reference, state, pasted, [place]))
