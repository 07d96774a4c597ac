"""The safetensors files that `export` writes: all the parts of one trained model, and the settings that rebuild it."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from methods.facts import Method, PartSpec
from zoomkit.errors import UserError
from zoomkit.settings import Settings

METADATA_KEY = "zoombench"


class ModelCard(Settings):
    """What such a file says of itself, as JSON in its metadata."""

    method: str
    variant: str
    scale: int
    seed: int
    run: str
    profile: str
    trained_on: str
    settings: dict[str, Any]  # With files' names for their paths.
    prefixes: dict[str, str]  # How the names of each part's tensors start.


def read_card(path: Any) -> ModelCard | None:
    """None for anything but a file from `export`."""
    if not isinstance(path, str | Path) or Path(path).suffix.lower() != ".safetensors" or not Path(path).is_file():
        return None
    try:
        with safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(METADATA_KEY)
        return ModelCard.model_validate_json(text) if text else None
    except (SafetensorError, ValueError):
        raise UserError(f"{path} is truncated, or from a newer zoombench: export it again, or upgrade.") from None


def parts_of(method: Method, scale: int, exported: Path | None) -> dict[str, PartSpec]:
    """The method's parts, which take their weights from the exported file if there is one."""
    specs = method.parts(scale)
    if exported is None:
        return specs
    card = read_card(exported)
    if card is None or not specs.keys() <= card.prefixes.keys():
        raise UserError(f"{exported} lacks a part that these settings need: export the row that has them.")
    return {
        name: spec.but(train=None, needs=(), exported=(exported, card.prefixes[name])) for name, spec in specs.items()
    }
