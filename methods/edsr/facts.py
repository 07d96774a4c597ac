from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from methods.facts import Facts, Paper
from methods.network import NetworkWithLoss


class Edsr(NetworkWithLoss):
    """A deep residual network without normalisation, trained on bicubic pairs."""

    facts = Facts(
        name="edsr",
        title="EDSR",
        citation=Paper(
            "Bee Lim and Sanghyun Son and Heewon Kim and Seungjun Nah and Kyoung Mu Lee",
            "Enhanced Deep Residual Networks for Single Image Super-Resolution",
            "CVPR Workshops",
            2017,
        ),
        licence="MIT (sanghyun-son/EDSR-PyTorch)",
        notes=("Larger scales are trained from scratch, not from x2.",),
    )
    part = "methods.edsr.modules:EdsrPart"
    sizes = ("width", "blocks")

    pairs: Literal["dataset", "bicubic"] = "bicubic"
    width: Annotated[int, Field(ge=4)] = 256
    blocks: PositiveInt = 32
    gain: PositiveFloat | None = None  # of each residual branch; as published, 0.1 at width 256 and otherwise 1
    warm_start: bool = False

    def halo(self, scale: int) -> int:
        return 2 * self.blocks + 5

    def departures(self) -> list[str]:
        return [] if self.weights else [*super().departures(), "no start from x2 at larger scales"]
