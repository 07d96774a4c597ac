import math
from typing import Annotated

from pydantic import Field, PositiveInt

from methods.facts import Facts, Paper
from methods.network import NetworkMethod


class LpKpn(NetworkMethod):
    """Predicts a kernel for each pixel of a Laplacian pyramid of the enlarged Y channel. Trained on real pairs."""

    facts = Facts(
        name="lp-kpn",
        title="LP-KPN",
        citation=Paper(
            "Jianrui Cai and Hui Zeng and Hongwei Yong and Zisheng Cao and Lei Zhang",
            "Toward Real-World Single Image Super-Resolution: A New Benchmark and a New Model",
            "ICCV",
            2019,
        ),
        licence="none stated (csjcai/RealSR)",
        notes=(
            "The official weights are for Caffe, and cannot be loaded.",
            "The input is enlarged by bicubic first.",
            "The loss is weighted by confidence.",
        ),
    )
    part = "methods.lp_kpn.modules:LpKpnPart"
    sizes = ("width", "blocks", "head_width")

    width: Annotated[int, Field(ge=16, multiple_of=16)] = 64
    blocks: PositiveInt = 16
    head_width: PositiveInt = 64
    warm_start: bool = False

    def halo(self, scale: int) -> int:
        return math.ceil(4 * (2 * self.blocks + 8) / scale) + 2

    def multiple(self, scale: int) -> int:
        return 4 // math.gcd(4, scale)
