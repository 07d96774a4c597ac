"""ZIC's two generators, each trained on its own (section 3.4)."""

from collections.abc import Mapping

from torch import Tensor, nn
from torch.nn import functional as F

from methods.facts import PartSpec
from methods.interface import Batch, Part
from methods.zic.facts import GeneratorSettings
from zic.generators import ImageGenerator, KernelGenerator
from zic.losses import ZicLoss, degrade_target, fit_input, fit_target


class GeneratorPart(Part):
    kind: type[ImageGenerator] | type[KernelGenerator]

    def __init__(self, spec: PartSpec, parents: Mapping[str, nn.Module]) -> None:
        super().__init__(spec, parents)
        assert isinstance(spec.settings, GeneratorSettings)
        self.settings = settings = spec.settings
        self.generator = self.kind(
            spec.domain_in, spec.scale, settings.dimension, settings.width, settings.blocks, settings.constrained
        )

    def inner(self) -> list[nn.Module]:
        return list(self.generator.trunk.children())[1:3]

    def setup(self, stage: str) -> None:
        """Only training needs VGG."""
        backbone = None if self.settings.perceptual == "none" else self.settings.perceptual
        self.criterion = ZicLoss(backbone, self.settings.perceptual_weight)


class ImagePart(GeneratorPart):
    kind = ImageGenerator

    def loss(self, batch: Batch) -> Tensor:
        assert isinstance(self.generator, ImageGenerator)
        gains = batch.input.gains
        y, target = batch.input.pixels * gains, batch.target * gains
        if self.settings.dimension:
            weight = F.avg_pool2d(batch.confidence, self.spec.scale)
            x = fit_target(self.generator, y, target, weight, self.settings.shared_coefficients)
        else:
            x = self.generator(y)[:, :, 0]
        return self.criterion(x, target, batch.confidence, batch.input.matrix)


class KernelPart(GeneratorPart):
    kind = KernelGenerator

    def loss(self, batch: Batch) -> Tensor:
        gains, scale = batch.input.gains, self.spec.scale
        y = batch.input.pixels * gains
        basis = degrade_target(self.generator(y), batch.target * gains, scale)
        y, confidence = y[..., 1:-1, 1:-1], F.avg_pool2d(batch.confidence, scale)[..., 1:-1, 1:-1]
        degraded = basis[:, :, 0]
        if self.settings.dimension:
            degraded = fit_input(basis, y, confidence, self.settings.shared_coefficients)
        return self.criterion(degraded, y, confidence, batch.input.matrix)
