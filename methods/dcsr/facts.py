from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from methods.facts import Facts, Paper, PartSpec
from methods.network import NetworkMethod, Perceptual, perceptual_departures, perceptual_needs, share_of


class Dcsr(NetworkMethod):
    """Copies detail from matching patches of the tele view. With `sra`, adapted to pairs without their targets."""

    facts = Facts(
        name="dcsr",
        title="DCSR",
        implementation="methods.dcsr.modules:DcsrZoomer",
        scales=(2,),
        citation=Paper(
            "Tengfei Wang and Jiaxin Xie and Wenxiu Sun and Qiong Yan and Qifeng Chen",
            "Dual-Camera Super-Resolution with Aligned Attention Modules",
            "ICCV",
            2021,
        ),
        licence="none stated (Tengfei-Wang/DCSR)",
        notes=(
            "A tile is matched against the nearest 320 pixels of the overlap.",
            "It cannot load the official files.",
        ),
    )
    part = "methods.dcsr.modules:DcsrPart"
    tiling = "blended"
    tele = True
    sizes = ("width", "blocks")
    only_inference = ("sra", "sra_steps", "sra_lr")

    width: Annotated[int, Field(ge=8, le=64, multiple_of=4)] = 64
    blocks: PositiveInt = 4
    perceptual: Perceptual = "vgg19"  # also starts the matcher
    warm_start: bool = False
    sra: bool = False
    sra_steps: PositiveFloat = 0.05  # as shares of train.steps and train.lr
    sra_lr: PositiveFloat = 1.0

    def halo(self, scale: int) -> int:
        return 16

    def needs(self) -> tuple[str, ...]:
        return perceptual_needs(self.perceptual)

    def parts(self, scale: int) -> dict[str, PartSpec]:
        first = self.spec(self.part, scale)
        if not self.sra:
            return {"network": first}
        adapted = first.but(
            implementation="methods.dcsr.modules:Adaptation",
            train=share_of(self.train, self.sra_steps).but(lr=self.train.lr * self.sra_lr),
            weights=None,
            starts_from=("pretraining",),
            pairs="tele",
            needs=self.needs(),
        )
        return {"pretraining": first.but(inference=False), "network": adapted}

    def departures(self) -> list[str]:
        return ["a reimplementation", *super().departures(), *perceptual_departures(self.perceptual)]
