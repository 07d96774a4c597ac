from pathlib import Path

from methods.facts import CodeName, Facts
from methods.module.facts import CalledNetwork


class BasicSr(CalledNetwork):
    """Any BasicSR architecture, from its `options` file and `weights`. It needs the extra `basicsr`."""

    facts = Facts(name="basicsr", title="BasicSR", licence="Apache-2.0 (XPixelGroup/BasicSR)")
    part = "methods.basicsr.modules:BasicSrPart"
    tiling = "blended"

    options: Path | None = None
    network: CodeName = ""  # The class of `network_g`, if it is not one of the installed package's.

    def halo(self, scale: int) -> int:
        return 32

    def missing_setting(self) -> str:
        if self.weights or self.start_from or self.start_from_row:
            return ""
        return "basicsr runs a checkpoint: give one with --weights, or `weights` in its row."
