from typing import cast

from torch import Tensor, nn

from baselines.zoom_learn_zoom import RawResNet, Statistics, cobi
from methods.interface import Batch, Input, Zoomer
from methods.modules import NetworkPart
from methods.zoom_learn_zoom.facts import ZoomLearnZoom
from zoomkit.nets.vgg import VggFeatures


class Pretraining(NetworkPart[ZoomLearnZoom]):
    def build(self) -> nn.Module:
        sizes = self.settings
        network = RawResNet(self.spec.scale, sizes.width, sizes.blocks, sizes.up_width, instance_norm=False)
        if sizes.warm_start:
            network.start_as_interpolator()
        return network

    def forward(self, low: Input) -> Tensor:
        return self.network(low.pixels, low.gains)


class Contextual(Pretraining):
    def setup(self, stage: str) -> None:
        backbone = self.settings.perceptual
        self.features = None if backbone == "none" else VggFeatures(backbone, ["conv1_2", "conv2_2", "conv3_2"])

    def loss(self, batch: Batch) -> Tensor:
        """CoBi does its own matching, so it takes no confidence."""
        output, positions = self(batch.input), self.settings.positions
        loss = 2 * cobi(output, batch.target, positions, cosine=False, patch=15 if self.spec.scale == 8 else 10)
        if self.features:
            for weight, ours, theirs in zip(
                (1, 1, 0.5), self.features(output), self.features(batch.target), strict=True
            ):
                loss = loss + weight * cobi(ours, theirs, positions, cosine=True)
        return loss


class RawResNetZoomer(Zoomer):
    def _network(self) -> RawResNet:
        return cast(RawResNet, self.parts["network"].network)

    def adapt(self, whole: Input) -> tuple[Tensor, Statistics]:
        return self._network().survey(whole.pixels)

    def predict(self, tile: Input, state: tuple[Tensor, Statistics]) -> Tensor:
        features, statistics = state
        if features.shape[2:] == tile.pixels.shape[2:]:  # the tile is the whole image
            return self._network().enlarge(features, tile.gains)
        return self._network()(tile.pixels, tile.gains, statistics)
