from typing import Literal

from pydantic import PositiveInt

from methods.facts import Facts, Paper
from methods.network import NetworkMethod


class LapSrn(NetworkMethod):
    """A Laplacian pyramid of doublings on the Y channel, supervised at every level."""

    facts = Facts(
        name="lapsrn",
        title="LapSRN",
        scales=(2, 4, 8),
        citation=Paper(
            "Wei-Sheng Lai and Jia-Bin Huang and Narendra Ahuja and Ming-Hsuan Yang",
            "Deep Laplacian Pyramid Networks for Fast and Accurate Super-Resolution",
            "CVPR",
            2017,
        ),
        licence="none stated (phoenix104104/LapSRN)",
        notes=("Training images are not shrunk at random before they are cropped.",),
    )
    part = "methods.lapsrn.modules:LapSrnPart"
    sizes = ("width", "depth")

    pairs: Literal["dataset", "bicubic"] = "bicubic"
    width: PositiveInt = 64
    depth: PositiveInt = 10

    def halo(self, scale: int) -> int:
        return 2 * self.depth + 5

    def departures(self) -> list[str]:
        return [] if self.weights else [*super().departures(), "no random shrinking of training images"]
