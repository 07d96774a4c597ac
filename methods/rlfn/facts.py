from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from methods.facts import Facts, Paper
from methods.network import NetworkWithLoss


class Rlfn(NetworkWithLoss):
    """Plain residual blocks with a spatial gate, which won NTIRE 2022's runtime track."""

    facts = Facts(
        name="rlfn",
        title="RLFN",
        citation=Paper(
            "Fangyuan Kong and Mingxi Li and Songwei Liu and Ding Liu and Jingwen He and Yang Bai and Fangmin Chen"
            " and Lean Fu",
            "Residual Local Feature Network for Efficient Super-Resolution",
            "CVPR Workshops",
            2022,
        ),
        licence="Apache-2.0 (bytedance/RLFN)",
        notes=("It is trained in one stage, and by default on L1 alone.",),
    )
    part = "methods.rlfn.modules:RlfnPart"
    tiling = "blended"
    sizes = ("width", "blocks", "gate_width")

    pairs: Literal["dataset", "bicubic"] = "bicubic"
    width: Annotated[int, Field(ge=4)] = 52
    blocks: PositiveInt = 6
    gate_width: PositiveInt = 16
    warm_start: bool = False

    def halo(self, scale: int) -> int:
        return 32

    def departures(self) -> list[str]:
        return [] if self.weights else [*super().departures(), "not trained with the authors' stages and losses"]
