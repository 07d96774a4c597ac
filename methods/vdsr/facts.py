import math
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from methods.facts import Facts, Paper
from methods.network import NetworkMethod


class Vdsr(NetworkMethod):
    """Twenty plain layers that refine the bicubic enlargement's Y channel."""

    facts = Facts(
        name="vdsr",
        title="VDSR",
        citation=Paper(
            "Jiwon Kim and Jung Kwon Lee and Kyoung Mu Lee",
            "Accurate Image Super-Resolution Using Very Deep Convolutional Networks",
            "CVPR",
            2016,
        ),
        licence="MIT (huangzehao/caffe-vdsr, which carries the weights)",
        notes=("One network is trained for each scale, not one for all.",),
    )
    part = "methods.vdsr.modules:VdsrPart"
    sizes = ("width", "layers")

    pairs: Literal["dataset", "bicubic"] = "bicubic"
    width: PositiveInt = 64
    layers: Annotated[int, Field(ge=2)] = 20

    def halo(self, scale: int) -> int:
        return math.ceil(self.layers / scale) + 2

    def departures(self) -> list[str]:
        return [] if self.weights else [*super().departures(), "one network for each scale"]
