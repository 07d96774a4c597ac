"""ZIC's two generators, each trained on its own (section 3.4)."""

from collections.abc import Mapping

from torch import Tensor, nn
from torch.nn import functional as F

from methods.facts import PartSpec
from methods.interface import Batch, Part
from methods.zic.facts import GeneratorSettings
from zic.generators import ImageGenerator, KernelGenerator
from zic.losses import ZicLoss, degrade_target, fit_target


class GeneratorPart(Part):
    network: type[ImageGenerator] | type[KernelGenerator]

    def __init__(self, spec: PartSpec, parents: Mapping[str, nn.Module]) -> None:
        super().__init__(spec, parents)
        assert isinstance(spec.settings, GeneratorSettings)
        self.settings = settings = spec.settings
        self.generator = self.network(
            spec.domain_in,
            spec.scale,
            settings.dimension,
            settings.width,
            settings.blocks,
            settings.constrained,
        )

    def setup(self, stage: str) -> None:
        """Only training needs VGG."""
        backbone = None if self.settings.perceptual == "none" else self.settings.perceptual
        self.criterion = ZicLoss(backbone, self.settings.perceptual_weight)


class ImagePart(GeneratorPart):
    network = ImageGenerator

    def loss(self, batch: Batch) -> Tensor:
        gains = batch.input.gains
        basis, target = self.generator(batch.input.pixels * gains), batch.target * gains
        x = fit_target(basis, target, batch.confidence) if self.settings.dimension else basis[:, :, 0]
        return self.criterion(x, target, batch.confidence, batch.input.matrix)


class KernelPart(GeneratorPart):
    network = KernelGenerator

    def loss(self, batch: Batch) -> Tensor:
        gains, scale = batch.input.gains, self.spec.scale
        y = batch.input.pixels * gains
        basis = degrade_target(self.generator(y), batch.target * gains, scale)
        y, confidence = y[..., 1:-1, 1:-1], F.avg_pool2d(batch.confidence, scale)[..., 1:-1, 1:-1]
        # Eq. 5 is the same least-squares fit as Eq. 10, with the input as its target.
        degraded = fit_target(basis, y, confidence) if self.settings.dimension else basis[:, :, 0]
        return self.criterion(degraded, y, confidence, batch.input.matrix)
