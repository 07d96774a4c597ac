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
    varied: Annotated[float, Field(ge=0, le=1)] = 0  # the share of training crops that are given another lens
    width: PositiveInt = 64
    blocks: PositiveInt = 16

    def halo(self, scale: int) -> int:
        """The trunk and its inputs reach 5 samples beyond its blocks, and evening the greens reaches 5 more."""
        return 2 * self.blocks + 10

    def departures(self) -> list[str]:
        found = ["this project's own variant, in no paper"]
        if self.varied:
            found.append("trained with Gaussian lenses like the simulator's")
        return found + super().departures()
