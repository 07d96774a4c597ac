import math
from typing import Annotated

from pydantic import Field, PositiveInt

from methods.facts import Facts, Paper
from methods.network import NetworkMethod


class MirNet(NetworkMethod):
    """Three resolutions with attention, which refine the enlarged image. Trained on real pairs."""

    facts = Facts(
        name="mirnet",
        title="MIRNet",
        citation=Paper(
            "Syed Waqas Zamir and Aditya Arora and Salman Khan and Munawar Hayat and Fahad Shahbaz Khan and "
            "Ming-Hsuan Yang and Ling Shao",
            "Learning Enriched Features for Real Image Restoration and Enhancement",
            "ECCV",
            2020,
        ),
        licence="academic, non-commercial (swz30/MIRNet)",
        notes=(
            "The recipe is its denoising one; none was published for this task. It has no mix-up here.",
            "The input is enlarged by bicubic first.",
            "The loss is weighted by confidence.",
        ),
        weights_hide_scale=True,
    )
    part = "methods.mirnet.modules:MirNetPart"
    tiling = "blended"
    official = ("model_SR_x", "RealSR")
    sizes = ("width", "groups", "blocks")

    width: Annotated[int, Field(ge=8)] = 64
    groups: PositiveInt = 3
    blocks: PositiveInt = 2
    warm_start: bool = False
    subtract_mean: bool = False  # The network has no biases, and learns sooner without the mean colour.

    def halo(self, scale: int) -> int:
        return 96 // scale

    def multiple(self, scale: int) -> int:
        return 4 // math.gcd(4, scale)

    def departures(self) -> list[str]:
        found = [] if self.weights else [*super().departures(), "no mix-up"]
        if self.subtract_mean:
            found.append("the mean colour subtracted")
        return found
