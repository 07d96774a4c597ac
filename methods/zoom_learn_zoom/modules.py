from typing import Generic, TypeVar, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.common import start_silent
from baselines.zoom_learn_zoom import RawResNet, Statistics, cobi, rgb_gains
from methods.interface import Batch, Input, Zoomer
from methods.modules import NetworkPart
from methods.zoom_learn_zoom.facts import RawResNetMethod, ZoomLearnZoom
from zoomkit.errors import UserError
from zoomkit.imaging.isp import render
from zoomkit.imaging.picture import Picture
from zoomkit.nets.vgg import VggFeatures

SettingsT = TypeVar("SettingsT", bound=RawResNetMethod)
# The whole image's features, its statistics and its gains.
Survey = tuple[Tensor, Statistics, Tensor]


class RawResNetPart(NetworkPart[SettingsT], Generic[SettingsT]):
    """The network that Zoom-learn-Zoom and RAW-to-sRGB share."""

    instance_norm = False

    def build(self) -> nn.Module:
        sizes = self.settings
        network = RawResNet(self.spec.scale, sizes.width, sizes.blocks, sizes.up_width, self.instance_norm)
        if sizes.isp_skip:
            start_silent(network.deconv_output_stage)
        elif sizes.warm_start:
            network.start_as_interpolator()
        return network

    def forward(self, low: Input) -> Tensor:
        return self.with_skip(self.network(low.pixels, low.gains), low)

    def with_skip(self, output: Tensor, low: Input) -> Tensor:
        """The network's output, added to bicubic after the ISP if the settings ask for that."""
        if not self.settings.isp_skip:
            return output
        pictures = map(Picture, low.pixels.detach().cpu().numpy(), low.sensors)
        return output + self.enlarge(torch.from_numpy(np.stack([render(each) for each in pictures])).to(output))


class Pretraining(RawResNetPart[ZoomLearnZoom]):
    def compared(self, batch: Batch) -> list[Tensor]:
        """The output, target and confidence without the margin. As published, the images are not white-balanced."""
        margin, gains = self.settings.margin, rgb_gains(batch.input.gains)
        if (least := 4 * margin + 16) > 2 * batch.input.pixels.shape[2]:
            raise UserError(f"a margin of {margin} needs a train.patch of at least {least}: change one of them.")
        images = self(batch.input) / gains, batch.target / gains, batch.confidence
        return [F.pad(image, [-2 * self.spec.scale * margin] * 4) for image in images]

    def loss(self, batch: Batch) -> Tensor:
        output, target, confidence = self.compared(batch)
        return (confidence * (output - target).abs()).mean()


class Contextual(Pretraining):
    def setup(self, stage: str) -> None:
        backbone, layers = self.settings.perceptual, ["relu1_2", "relu2_2", "relu3_2"]
        self.features = None if backbone == "none" else VggFeatures(backbone, layers, average_pooling=True)

    def loss(self, batch: Batch) -> Tensor:
        """CoBi does its own matching, so it takes no confidence."""
        (output, target, _), positions = self.compared(batch), self.settings.positions
        loss = 2 * cobi(output, target, positions, cosine=False, patch=15 if self.spec.scale == 8 else 10)
        if self.features:
            for weight, ours, theirs in zip((1, 1, 0.5), self.features(output), self.features(target), strict=True):
                loss = loss + weight * cobi(ours, theirs, positions, cosine=True)
        return loss


class RawResNetZoomer(Zoomer):
    def _part(self) -> RawResNetPart:
        return cast(RawResNetPart, self.parts["network"])

    def gains(self, whole: Input) -> Tensor:
        """The gains (1, 4, 1, 1) by which the output is balanced."""
        return whole.gains

    def adapt(self, whole: Input) -> Survey:
        return *cast(RawResNet, self._part().network).survey(whole.pixels), self.gains(whole)

    def predict(self, tile: Input, state: Survey) -> Tensor:
        (features, statistics, gains), network = state, cast(RawResNet, self._part().network)
        is_whole = features.shape[2:] == tile.pixels.shape[2:]
        output = network.enlarge(features, gains) if is_whole else network(tile.pixels, gains, statistics)
        return self._part().with_skip(output, tile)
