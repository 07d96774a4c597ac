"""The safetensors files that `export` writes: all the parts of one trained model, and the settings that rebuild it."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from safetensors import SafetensorError, safe_open

from methods.facts import Method, PartSpec
from methods.retired.earlier import upgrade_card
from zoomkit.errors import UserError
from zoomkit.settings import Settings

METADATA_KEY = "zoombench"
NETWORK = "network."  # How the names of a network's tensors start in its part.


class ModelCard(Settings):
    """What such a file says of itself, as JSON in its metadata."""

    format: Literal[3] = 3
    method: str
    retired: bool = False  # Whether they are the weights of the retired method of that name.
    variant: str
    scale: int
    seed: int
    run: str
    profile: str
    trained_on: str
    settings: dict[str, Any]  # With files' names for their paths.
    prefixes: dict[str, str]  # How the names of each part's tensors start.
    # Whether it holds only the `network` of the one part that predicts, under that network's own names.
    is_bare_network: bool = False
    pairs: tuple[str, ...] = ()  # Sketches of the training pairs, for the check against leaks.
    chosen_on: tuple[str, ...] = ()  # Those of the validation pairs, if the weights were chosen by them.
    lent: tuple[str, ...] = ()  # The identities of test pairs that a transfer trained it on, and does not score it on.
    unchecked_on: str | None = None  # The part of `trained_on` of which there are no sketches, if the file says.

    @property
    def unchecked_training(self) -> str:
        if self.unchecked_on is not None:
            return self.unchecked_on
        return "" if self.pairs and not self.settings.get("start_from") else self.trained_on


def read_card(path: Any) -> ModelCard | None:
    """None for anything but a file from `export`."""
    if not isinstance(path, str | Path) or Path(path).suffix.lower() != ".safetensors" or not Path(path).is_file():
        return None
    try:
        with safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(METADATA_KEY)
        return ModelCard.model_validate(upgrade_card(json.loads(text), Path(path))) if text else None
    except (SafetensorError, ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{path} is truncated, or from a newer zoombench: export it again, or upgrade.") from None


def exports_in(folder: Any) -> dict[tuple[int, int], Path]:
    """Returns the exported files of one row that a folder holds, by scale and seed. Anything else holds none."""
    if not isinstance(folder, str | Path) or not Path(folder).is_dir():
        return {}
    cards = {path: card for path in sorted(Path(folder).glob("[!.]*")) if (card := read_card(path))}
    files = {(card.scale, card.seed): path for path, card in cards.items()}
    if len(files) < len(cards) or any(card.settings != cards[min(cards)].settings for card in cards.values()):
        raise UserError(f"{folder} holds the weights of several rows: give one file, or a folder for each row.")
    return files


@dataclass(frozen=True, eq=False)
class Start:
    """The weights with which a training begins."""

    origin: str  # For tables.
    trained_on: str
    checkpoint: Path | None = None  # Someone else's file, for the method's first part.
    files: dict[str, tuple[Path, str]] = field(default_factory=dict)  # Or ours, by part, each with its tensors' prefix.
    steps: dict[str, int] = field(default_factory=dict)  # How long each part of a run has been trained.
    pairs: tuple[str, ...] = ()  # Sketches of the pairs that it saw.
    chosen_on: tuple[str, ...] = ()  # Sketches of the validation pairs by which it was chosen.
    out: Path | None = None  # A run's output folder, in which the pairs with the following keys are kept.
    pair_keys: tuple[str, ...] = ()
    chosen_on_keys: tuple[str, ...] = ()
    unchecked_on: str | None = None  # The part of `trained_on` of which it has no pairs, if not all.


def parts_of(method: Method, scale: int, exported: Path | None, start: Start | None = None) -> dict[str, PartSpec]:
    """The method's parts, which take their weights from the exported file, or begin with those of `start`."""
    specs = {name: spec.but(raw_geometry=method.raw_geometry) for name, spec in method.parts(scale).items()}
    if start and start.checkpoint:
        return specs | {name: specs[name].but(weights=start.checkpoint) for name in list(specs)[:1]}
    if start:
        # A part that only hands its weights to a later one has done so already.
        specs = {name: spec if spec.inference else spec.but(train=None, needs=()) for name, spec in specs.items()}
        return {name: spec.but(exported=start.files[name]) for name, spec in specs.items()}
    if exported is None:
        return specs
    files = files_in(exported, specs)
    return {name: spec.but(train=None, needs=(), exported=files[name]) for name, spec in specs.items()}


def files_in(exported: Path, parts: Collection[str]) -> dict[str, tuple[Path, str]]:
    card = read_card(exported)
    if card is None or not card.prefixes.keys() >= set(parts):
        raise UserError(f"{exported} lacks a part that these settings need: export the row that has them.")
    return {name: (exported, card.prefixes[name]) for name in parts}
