from collections.abc import Mapping
from pathlib import Path

from torch import Tensor, nn
from torch.nn import functional as F

from baselines.raw_to_srgb import ColourMapping, optical_flow, ssim, warp
from baselines.zoom_learn_zoom import RawResNet
from methods.facts import PartSpec
from methods.interface import Batch, Input
from methods.modules import NetworkPart
from methods.raw_to_srgb.facts import RawToSrgb
from zoomkit.nets.checkpoints import State, read_state
from zoomkit.nets.rendering import bilinear_demosaic
from zoomkit.nets.vgg import VggFeatures


class RawToSrgbPart(NetworkPart[RawToSrgb]):
    def __init__(self, spec: PartSpec, parents: Mapping[str, nn.Module]) -> None:
        super().__init__(spec, parents)
        self.mapping = ColourMapping(self.settings.mapping_width)

    def build(self) -> nn.Module:
        sizes = self.settings
        network = RawResNet(self.spec.scale, sizes.width, sizes.blocks, sizes.up_width, instance_norm=True)
        if sizes.warm_start:
            network.start_as_interpolator()
        return network

    def setup(self, stage: str) -> None:
        backbone = self.settings.perceptual
        last = "relu5_4" if backbone == "vgg19" else "relu5_3"
        self.features = None if backbone == "none" else VggFeatures(backbone, [last])

    def forward(self, low: Input) -> Tensor:
        return self.network(low.pixels, low.gains)

    def loss(self, batch: Batch) -> Tensor:
        low, scale = batch.input, self.spec.scale
        small = F.avg_pool2d(batch.target, scale)
        mapped = self.mapping(bilinear_demosaic(low.pixels * low.gains).clamp(0, 1) ** (1 / 2.2), small)
        flow = optical_flow(mapped, small)
        small, small_inside = warp(small, flow)
        target, inside = warp(batch.target, flow)
        output, target = self(low) * inside, target * inside
        loss = (small_inside * (mapped - small).abs()).mean() + (batch.confidence * (output - target).abs()).mean()
        if self.features:
            loss = loss + F.l1_loss(
                self.features(F.avg_pool2d(output, 2))[0], self.features(F.avg_pool2d(target, 2))[0]
            )
        return loss + 0.15 * (1 - ssim(output, target))

    def read_weights(self, path: Path) -> State:
        """The stages have the official names; the layers inside are matched by their order."""
        given, own = read_state(path), list(self.network.state_dict())
        state = {}
        for name, tensor in given.items():
            stage = name.partition(".")[0]
            state[next((key for key in own if key.partition(".")[0] == stage and key not in state), name)] = tensor
        return state
