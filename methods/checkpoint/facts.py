from typing import Any

from methods.facts import Facts
from methods.module.facts import PlainNetwork


class Spandrel(PlainNetwork):
    """Any checkpoint that spandrel recognises as `weights`, or any of its architectures to train."""

    facts = Facts(name="spandrel", title="spandrel", licence="that of the architecture")
    part = "methods.checkpoint.modules:SpandrelPart"
    tiling = "blended"
    belonging = {"architecture": ("args", "channels")}

    architecture: str = ""  # As spandrel names it. A checkpoint shows its own.

    def halo(self, scale: int) -> int:
        return 32

    def shown_title(self) -> str:
        return self.architecture or self.facts.title

    def missing_setting(self) -> str:
        if self.weights or self.start_from or self.start_from_row or self.architecture:
            return ""
        return "spandrel needs a checkpoint or an `architecture` to train: give one with --weights, or in its row."

    def comparable(self, values: dict[str, Any], scale: int) -> dict[str, Any]:
        from pkgutil import resolve_name

        if not values.get("architecture"):
            return values
        all_arguments = resolve_name("methods.checkpoint.arguments:all_arguments")  # That module imports torch.
        return values | {"args": all_arguments(values["architecture"], values.get("args", {}), scale)}
