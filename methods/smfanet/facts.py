from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from methods.facts import Facts, Paper
from methods.network import NetworkMethod


class SmfaNet(NetworkMethod):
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
    fft_weight: NonNegativeFloat = 0.05  # Of the L1 distance between the spectra, beside that between the pixels.
    warm_start: bool = False

    def halo(self, scale: int) -> int:
        return 32

    def departures(self) -> list[str]:
        if self.weights or self.fft_weight == 0.05:
            return super().departures()
        return [*super().departures(), f"the spectrum's loss weighted {self.fft_weight:g}, not 0.05"]
