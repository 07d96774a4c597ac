from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from methods.checkpoint.facts import Spandrel
from methods.facts import Facts, Paper, PartSpec
from methods.network import NetworkWithLoss


class Rcan(NetworkWithLoss):
    """Residual groups with channel attention, trained on bicubic pairs. The network is spandrel's."""

    facts = Facts(
        name="rcan",
        title="RCAN",
        citation=Paper(
            "Yulun Zhang and Kunpeng Li and Kai Li and Lichen Wang and Bineng Zhong and Yun Fu",
            "Image Super-Resolution Using Very Deep Residual Channel Attention Networks",
            "ECCV",
            2018,
        ),
        licence="none stated (yulunzhang/RCAN)",
        notes=("Larger scales are trained from scratch, not from x2.",),
    )
    part = "methods.rcan.modules:RcanPart"
    tiling = "blended"
    sizes = ("width", "groups", "blocks")

    pairs: Literal["dataset", "bicubic"] = "bicubic"
    width: Annotated[int, Field(ge=16)] = 64
    groups: PositiveInt = 10
    blocks: PositiveInt = 20
    warm_start: bool = False

    def halo(self, scale: int) -> int:
        return 32

    def parts(self, scale: int) -> dict[str, PartSpec]:
        return {"network": self.spec(Spandrel.part if self.weights else self.part, scale)}

    def departures(self) -> list[str]:
        return [] if self.weights else [*super().departures(), "no start from x2 at larger scales"]
