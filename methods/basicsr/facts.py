from pathlib import Path

from methods.facts import CodeName, Facts
from methods.module.facts import CalledNetwork


class BasicSr(CalledNetwork):
    """Any BasicSR architecture, by its name and `args` or from an `options` file. It needs basicsr installed."""

    facts = Facts(name="basicsr", title="BasicSR", licence="Apache-2.0 (XPixelGroup/BasicSR)")
    part = "methods.basicsr.modules:BasicSrPart"
    tiling = "blended"
    only_training = ("loss", "strict")

    options: Path | None = None  # Only its `network_g` and `param_key_g` are read. `convert` reads the rest.
    architecture: str = ""  # The `type` of `network_g`, in place of that file.
    network: CodeName = ""  # The class of `network_g`, if it is not one of the installed package's.
    weights_key: str = ""  # Under which a checkpoint holds the network. By default the file's, or else `params`.
    strict: bool = True  # With false, `start_from` gives only its tensors that fit, as from x2 to x4.

    def shown_title(self) -> str:
        return self.architecture or super().shown_title()

    def halo(self, scale: int) -> int:
        return 32

    def missing_setting(self) -> str:
        if self.weights or self.start_from or self.start_from_row or self.architecture:
            return ""
        return "basicsr runs a checkpoint: give one with --weights, or `weights` in its row. To train, see `convert`."
