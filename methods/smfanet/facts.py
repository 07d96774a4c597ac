from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from methods.facts import Facts, Paper
from methods.losses.facts import Loss
from methods.network import NetworkWithLoss


class SmfaNet(NetworkWithLoss):
    """Features modulated by their own coarse maxima and variance, trained on L1 and the spectrum."""

    facts = Facts(
        name="smfanet",
        title="SMFANet",
        citation=Paper(
            "Mingjun Zheng and Long Sun and Jiangxin Dong and Jinshan Pan",
            "SMFANet: A Lightweight Self-Modulation Feature Aggregation Network for Efficient Image Super-Resolution",
            "ECCV",
            2024,
        ),
        licence="Apache-2.0 (Zheng-MJ/SMFANet)",
    )
    part = "methods.smfanet.modules:SmfaNetPart"
    tiling = "blended"
    sizes = ("width", "blocks")

    pairs: Literal["dataset", "bicubic"] = "bicubic"
    width: Annotated[int, Field(ge=4)] = 36
    blocks: PositiveInt = 8
    loss: Loss = Loss.model_validate({"l1": 1, "fft": 0.05})
    warm_start: bool = False

    def halo(self, scale: int) -> int:
        return 32
