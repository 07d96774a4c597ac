"""Building a method's parts, and giving them their weights."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch
from lightning import LightningModule

from benchmark.stages.planned import EARLIER_ROW
from benchmark.store import Store
from benchmark.store.records import PartRecord
from methods.ensemble import SelfEnsemble
from methods.exported import NETWORK, read_card
from methods.facts import Method, PartSpec
from methods.inference import best_device
from methods.interface import Part, Zoomer
from methods.raw_geometry import following
from zoomkit.errors import UserError
from zoomkit.nets.checkpoint_files import read_checkpoint
from zoomkit.nets.checkpoints import State
from zoomkit.nets.extra_state import keep_as_tensors
from zoomkit.seeds import seeded


def build_part(spec: PartSpec, earlier: Mapping[str, LightningModule]) -> LightningModule:
    """Each part gets copies of its parents, so that fine-tuning one leaves the original alone."""
    part = resolve_name(spec.implementation)(spec, {name: deepcopy(earlier[name]) for name in spec.starts_from})
    keep_as_tensors(part)
    return following(spec.raw_geometry, part)


def start_part(spec: PartSpec, earlier: Mapping[str, LightningModule]) -> LightningModule:
    """The part before any training: with its given weights, if it has some."""
    if spec.weights and not spec.exported and not spec.weights.is_file():
        raise UserError(f"{spec.weights} is not a file: correct the path, or download it.")
    part: Any = build_part(spec, earlier)
    if spec.exported:
        _load_exported(part, spec, *spec.exported)
    elif spec.weights:
        getattr(type(part), "load_given", Part.load_given)(part, spec.weights)  # A plain LightningModule has none.
    return part


def _load_exported(part: LightningModule, spec: PartSpec, path: Path, prefix: str) -> None:
    state = {name.removeprefix(prefix): each for name, each in read_checkpoint(path).items() if name.startswith(prefix)}
    if (card := read_card(path)) and card.is_bare_network:
        if not spec.inference:
            return
        # The export found that nothing else of the part affects a prediction. A critic starts anew.
        others = {name: each for name, each in part.state_dict().items() if not name.startswith(NETWORK)}
        state = others | {NETWORK + name: each for name, each in state.items()}
    _load(part, state, f"the weights in {path}")


def seed_of(spec: PartSpec, seed: int) -> int:
    """A part is always built from the seed of its training, since its weights may leave out a tensor that it drew."""
    card = read_card(spec.exported[0]) if spec.exported and not spec.train else None
    if card:
        return card.seed + card.settings.get("train", {}).get("seed", 0)
    return seed + (spec.train.seed if spec.train else 0)


def start_parts(specs: Mapping[str, PartSpec]) -> dict[str, LightningModule]:
    parts: dict[str, LightningModule] = {}
    for name, spec in specs.items():
        with seeded(seed_of(spec, 0)):
            parts[name] = start_part(spec, parts)
    return parts


def take_earlier_rows_weights(part: LightningModule, store: Store, keys: Mapping[str, str]) -> None:
    """Does nothing unless the part's row starts from another."""
    if EARLIER_ROW in keys:
        _load(part, stored_weights(store, keys[EARLIER_ROW]), "the weights of the row from which it starts")


def stored_weights(store: Store, key: str) -> State:
    return torch.load(store.folder("parts", key) / "weights.pt", "cpu", weights_only=True)


def load_parts(store: Store, specs: Mapping[str, PartSpec], keys: Mapping[str, str]) -> dict[str, LightningModule]:
    """The trained parts that `keys` names, which lists parents before the parts that start from them."""
    parts: dict[str, LightningModule] = {}
    for name, key in keys.items():
        if name == EARLIER_ROW:
            continue
        with seeded(seed_of(specs[name], store.get("parts", key, PartRecord).seed)):
            parts[name] = build_part(specs[name], parts)
        _load(parts[name], stored_weights(store, key), "the stored weights")
    return parts


def _load(part: LightningModule, state: State, which: str) -> None:
    try:
        part.load_state_dict(state)
    except RuntimeError as error:
        fault = str(error).partition("\n")[2].strip().partition("\n")[0][:200]
        raise UserError(
            f"{which} do not fit {type(part).__name__} as it is now ({fault}): restore the code and settings that "
            "they were trained with, or train again."
        ) from error


def assemble(
    method: Method, scale: int, parts: Mapping[str, LightningModule], device: torch.device | None = None
) -> Zoomer:
    kind = resolve_name(method.facts.implementation)
    with seeded(0):
        single = following(method.raw_geometry, kind(method, scale, parts))
    return (SelfEnsemble(single) if method.self_ensemble else single).to(device or best_device())
