from methods.facts import Facts, PartSpec
from methods.network import NetworkMethod
from zoomkit.errors import UserError


class Spandrel(NetworkMethod):
    """Any checkpoint that spandrel recognises. It needs `weights`."""

    facts = Facts(name="spandrel", title="spandrel", licence="that of the checkpoint's architecture")
    part = "methods.checkpoint.modules:SpandrelPart"
    tiling = "blended"

    def halo(self, scale: int) -> int:
        return 32

    def parts(self, scale: int) -> dict[str, PartSpec]:
        if not self.weights:
            raise UserError(f"{self.facts.name} runs a checkpoint: give one with --weights, or `weights` in its row.")
        return super().parts(scale)
