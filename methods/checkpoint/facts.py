from methods.facts import Facts
from methods.module.facts import PlainNetwork


class Spandrel(PlainNetwork):
    """Any checkpoint that spandrel recognises as `weights`, or any of its architectures to train."""

    facts = Facts(name="spandrel", title="spandrel", licence="that of the architecture")
    part = "methods.checkpoint.modules:SpandrelPart"
    tiling = "blended"

    architecture: str = ""  # As spandrel names it. A checkpoint shows its own.

    def halo(self, scale: int) -> int:
        return 32

    def shown_title(self) -> str:
        return self.architecture or self.facts.title

    def missing_setting(self) -> str:
        if self.weights or self.start_from or self.architecture:
            return ""
        return "spandrel needs a checkpoint or an `architecture` to train: give one with --weights, or in its row."
