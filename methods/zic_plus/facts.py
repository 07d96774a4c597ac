from typing import Annotated

from pydantic import Field, PositiveInt

from methods.facts import Facts
from methods.network import NetworkMethod


class ZicPlus(NetworkMethod):
    """This project's own variant of ZIC, in no paper: a direct estimate that a small solve corrects."""

    facts = Facts(
        name="zic+",
        title="zic+",
        implementation="methods.zic_plus.modules:ZicPlusZoomer",
        licence="MIT",
        notes=("See docs/zic-plus.md.",),
    )
    part = "methods.zic_plus.modules:ZicPlusPart"
    domains = ("raw", "raw")

    corrections: Annotated[int, Field(ge=0, le=16)] = 3  # with none there is no solve
    varied: Annotated[float, Field(ge=0, le=1)] = 0.3  # the share of training crops that are given another lens
    width: PositiveInt = 64
    blocks: PositiveInt = 16
    demosaiced_skip: bool = False  # Whether the greens are made equal, and the skip enlarges the demosaiced input.
    bias_free: bool = False

    def halo(self, scale: int) -> int:
        return 2 * self.blocks + (10 if self.demosaiced_skip else 5)

    def departures(self) -> list[str]:
        found = ["this project's own variant, in no paper"]
        if self.varied:
            found.append("trained with Gaussian lenses like the simulator's")
        return found + super().departures()
