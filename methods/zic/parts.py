"""ZIC's two generators, each trained on its own (section 3.4)."""

from collections.abc import Mapping

from torch import Tensor, nn
from torch.nn import functional as F

from methods.facts import PartSpec
from methods.interface import Batch, Part
from methods.zic.facts import GeneratorSettings
from zic.generators import ImageGenerator, KernelGenerator
from zic.losses import ZicLoss, fit_input, fit_target


class GeneratorPart(Part):
    def __init__(self, spec: PartSpec, parents: Mapping[str, nn.Module]) -> None:
        super().__init__(spec, parents)
        assert isinstance(spec.settings, GeneratorSettings)
        self.settings = spec.settings
        self.generator = self.build(spec, spec.settings)

    def build(self, spec: PartSpec, settings: GeneratorSettings) -> ImageGenerator | KernelGenerator:
        raise NotImplementedError

    def inner(self) -> list[nn.Module]:
        return list(self.generator.trunk.children())[1:3]

    def setup(self, stage: str) -> None:
        """Only training needs VGG."""
        backbone = None if self.settings.perceptual == "none" else self.settings.perceptual
        self.criterion = ZicLoss(backbone, self.settings.perceptual_weight)


class ImagePart(GeneratorPart):
    def build(self, spec: PartSpec, settings: GeneratorSettings) -> ImageGenerator:
        size = settings.dimension, settings.width, settings.blocks
        return ImageGenerator(
            spec.domain_in,
            spec.scale,
            *size,
            settings.constrained,
            settings.demosaiced,
            settings.gated,
        )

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
    def build(self, spec: PartSpec, settings: GeneratorSettings) -> KernelGenerator:
        size = settings.dimension, settings.width, settings.blocks
        return KernelGenerator(spec.domain_in, spec.scale, *size, settings.constrained)

    def loss(self, batch: Batch) -> Tensor:
        assert isinstance(self.generator, KernelGenerator)
        gains, scale = batch.input.gains, self.spec.scale
        y = batch.input.pixels * gains
        basis = self.generator.degrade(y, batch.target * gains)
        y, confidence = y[..., 1:-1, 1:-1], F.avg_pool2d(batch.confidence, scale)[..., 1:-1, 1:-1]
        degraded = basis[:, :, 0]
        if self.settings.dimension:
            degraded = fit_input(basis, y, confidence, self.settings.shared_coefficients)
        return self.criterion(degraded, y, confidence, batch.input.matrix)
