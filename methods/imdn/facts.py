from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from methods.facts import Facts, Paper
from methods.network import NetworkWithLoss


class Imdn(NetworkWithLoss):
    """Blocks that set some channels aside after each layer, and weigh them by their contrast."""

    facts = Facts(
        name="imdn",
        title="IMDN",
        citation=Paper(
            "Zheng Hui and Xinbo Gao and Yunchu Yang and Xiumei Wang",
            "Lightweight Image Super-Resolution with Information Multi-distillation Network",
            "ACM Multimedia",
            2019,
        ),
        licence="none stated (Zheng222/IMDN)",
    )
    part = "methods.imdn.modules:ImdnPart"
    tiling = "blended"
    sizes = ("width", "blocks")

    pairs: Literal["dataset", "bicubic"] = "bicubic"
    width: Annotated[int, Field(ge=4, multiple_of=4)] = 64
    blocks: PositiveInt = 6
    warm_start: bool = False

    def halo(self, scale: int) -> int:
        return 32
