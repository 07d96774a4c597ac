from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from methods.facts import Facts, Paper, PartSpec
from methods.network import NetworkMethod, Perceptual, perceptual_departures, perceptual_needs, share_of


class SelfDzsr(NetworkMethod):
    """Trained on other pairs without ground truth: their tele views are the targets."""

    facts = Facts(
        name="selfdzsr",
        title="SelfDZSR",
        implementation="methods.selfdzsr.modules:SelfDzsrZoomer",
        scales=(2, 4),
        citation=Paper(
            "Zhilu Zhang and Ruohao Wang and Hongzhi Zhang and Yunjin Chen and Wangmeng Zuo",
            "Self-Supervised Learning for Real-World Super-Resolution from Dual Zoomed Observations",
            "ECCV",
            2022,
        ),
        licence="none stated (cszhilu1998/SelfDZSR)",
        notes=(
            "The depths of the reference extractor, the predictor and the generator's tail are inferred from the "
            "published parameter counts.",
            "It cannot load the official files.",
        ),
    )
    part = "methods.selfdzsr.modules:SelfDzsrPart"
    tiling = "blended"
    tele = True
    sizes = ("width", "blocks")

    pairs: Literal["tele"] = "tele"
    width: Annotated[int, Field(ge=4, le=64)] = 64
    blocks: PositiveInt = 16
    matcher_width: Annotated[int, Field(ge=1, le=64)] = 64
    generator_steps: PositiveFloat = 1.0  # as a share of train.steps
    perceptual: Perceptual = "vgg19"
    warm_start: bool = False

    def halo(self, scale: int) -> int:
        return 16

    def multiple(self, scale: int) -> int:
        return 4

    def needs(self) -> tuple[str, ...]:
        return ("vgg16", *perceptual_needs(self.perceptual))

    def parts(self, scale: int) -> dict[str, PartSpec]:
        network = self.spec(self.part, scale)
        if self.weights:
            return {"network": network}
        generator = network.but(
            implementation="methods.selfdzsr.modules:GeneratorPart",
            train=share_of(self.train, self.generator_steps).but(lr=self.train.lr / 2),
            needs=(),
            inference=False,
        )
        return {"generator": generator, "network": network.but(starts_from=("generator",))}

    def departures(self) -> list[str]:
        always = ["a reimplementation", "ImageNet's VGG-16 as its matcher"]
        return [*always, *super().departures(), *perceptual_departures(self.perceptual)]
