from pathlib import Path

from methods.facts import Contract, Facts, Method
from zoomkit.errors import UserError
from zoomkit.settings import Domain


class External(Method):
    """A folder of RAW or RGB predictions, made elsewhere from what `export` wrote."""

    facts = Facts(name="external", title="External")

    predictions: Path | None = None
    trained_on: str = ""

    def contract(self, scale: int, data: Domain) -> Contract:
        return Contract(data, data, halo=0)

    def elsewhere(self) -> Path:
        if self.predictions is None:
            raise UserError("external needs its folder: set `predictions` in its row.")
        return self.predictions

    def origin(self) -> str:
        return f"run elsewhere ({self.trained_on or 'training data not stated'})"
