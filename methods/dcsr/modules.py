from torch import Tensor, nn

from baselines import dcsr
from baselines.degradation import bicubic_kernel, reduce
from baselines.matching import start_from_vgg
from methods.dcsr.facts import Dcsr
from methods.interface import Batch, Input, Zoomer
from methods.modules import NetworkPart
from zoomkit.nets.vgg import VggFeatures


class DcsrPart(NetworkPart[Dcsr]):
    def build(self) -> nn.Module:
        return dcsr.Dcsr(self.settings.width, self.settings.blocks, self.settings.warm_start)

    def setup(self, stage: str) -> None:
        """Only training needs VGG."""
        backbone = self.settings.perceptual
        last = "relu3_4" if backbone == "vgg19" else "relu3_3"
        self.features = None if backbone == "none" else VggFeatures(backbone, [last])
        if self.features and not (self.spec.starts_from or self.spec.weights or self.spec.exported):
            start_from_vgg(self.network.get_submodule("matcher"), backbone)

    def loss(self, batch: Batch) -> Tensor:
        output, trust = self.network(batch.input.pixels, batch.input.tele)
        loss = dcsr.blurred_l1(output, batch.target)
        if not self.features:
            return loss
        ours, tele, target = (self.features(image)[0] for image in (output, batch.input.tele, batch.target))
        both_ways = dcsr.contextual_loss(ours, target) + dcsr.contextual_loss(target, ours)
        return loss + 0.05 * dcsr.contextual_loss(ours, tele, trust) + 0.01 * both_ways


class Adaptation(DcsrPart):
    """SRA: the output must reduce to the input, and look like the tele view."""

    def loss(self, batch: Batch) -> Tensor:
        output, trust = self.network(batch.input.pixels, batch.input.tele)
        loss = dcsr.blurred_l1(reduce(output, bicubic_kernel(2), 2), batch.input.pixels)
        if not self.features:
            return loss
        return loss + 0.1 * dcsr.contextual_loss(self.features(output)[0], self.features(batch.input.tele)[0], trust)


class DcsrZoomer(Zoomer[Dcsr]):
    def predict(self, tile: Input, state: None) -> Tensor:
        return self.parts.get_submodule("network.network")(tile.pixels, tile.nearest_tele()[0])[0]
