"""Training one part with Lightning, and loading it again."""

import math
from collections.abc import Mapping
from copy import deepcopy
from pkgutil import resolve_name
from typing import Any

import torch
from lightning import LightningModule

from benchmark.datasets.pairs import StoredPair
from benchmark.running.crops import Crops, training_area
from benchmark.running.fitting import Curve, Fitting, fit, is_mixed, save_tensors
from benchmark.running.machine import cores, processor
from benchmark.running.records import PartRecord
from benchmark.running.tasks import Progress, Train
from benchmark.store import Store
from methods.facts import PartSpec
from methods.inference import best_device
from methods.interface import Part
from zoomkit.errors import UserError

_VALIDATION_BATCHES = 8


def load_parts(store: Store, specs: Mapping[str, PartSpec], keys: Mapping[str, str]) -> dict[str, LightningModule]:
    """The trained parts that `keys` names, which lists parents before the parts that start from them."""
    parts: dict[str, LightningModule] = {}
    for name, key in keys.items():
        parts[name] = build_part(specs[name], parts)
        parts[name].load_state_dict(torch.load(store.folder("parts", key) / "weights.pt", "cpu", weights_only=True))
    return parts


def given_parts(specs: Mapping[str, PartSpec]) -> dict[str, LightningModule]:
    """Parts with given weights, straight from their files."""
    return {name: _given(spec) for name, spec in specs.items()}


def _given(spec: PartSpec) -> LightningModule:
    if spec.weights and not spec.weights.is_file():
        raise UserError(f"{spec.weights} is not a file: correct the path, or download it.")
    part: Any = build_part(spec, {})
    if spec.weights:
        getattr(type(part), "load_given", Part.load_given)(part, spec.weights)  # a plain LightningModule has none
    return part


def build_part(spec: PartSpec, earlier: Mapping[str, LightningModule]) -> LightningModule:
    """Each part gets copies of its parents, so that fine-tuning one leaves the original alone."""
    return resolve_name(spec.implementation)(spec, {name: deepcopy(earlier[name]) for name in spec.starts_from})


def train(task: Train, store: Store, progress: Progress, rank: int = 0) -> LightningModule:
    specs = task.recipe.load().parts(task.recipe.scale)
    spec, folder = specs[task.part], store.folder("parts", task.key)
    parents = load_parts(store, specs, {name: key for name, key in task.parts.items() if name != task.part})
    torch.manual_seed(task.seed)
    part = _given(spec) if spec.weights else build_part(spec, parents)
    pairs, curve, checkpoint = _large_enough(store, task.training, spec), Curve(), folder / "checkpoint.ckpt"
    if spec.train:
        if not pairs:
            raise UserError(f"no training input or overlap is {spec.train.patch} pixels a side: lower --train.patch.")
        crops = Crops(list(pairs.values()), spec, task.seed, spec.train.steps, rank, task.devices)
        held_out = list(_large_enough(store, task.validation, spec).values())
        checks = Crops(held_out, spec, 0, min(_VALIDATION_BATCHES, spec.train.steps)) if held_out else None
        try:
            curve = fit(part, Fitting(crops, checks, checkpoint, task.checkpoint_seconds, progress))
        except ArithmeticError:
            checkpoint.unlink(missing_ok=True)  # a retry must not start from weights that have diverged
            raise
    if rank:
        return part
    weights = {name: tensor.cpu() for name, tensor in part.state_dict().items()}
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        checkpoint.unlink(missing_ok=True)
        raise ArithmeticError("training diverged: lower --train.lr")
    save_tensors(weights, folder / "weights.pt")
    record = PartRecord(
        spec=spec.public(),
        seed=task.seed,
        parameters=sum(parameter.numel() for parameter in getattr(part, "network", part).parameters()),
        sha256=store.digest(folder / "weights.pt", remember=False),
        pairs=tuple(pairs),
        seconds=curve.seconds,
        device=hardware() + f", {task.devices} processes" * (task.devices > 1),
        mixed_precision=bool(spec.train and is_mixed(part, spec.train)),
        curve=tuple(curve.points),
    )
    store.write("parts", task.key, record)
    checkpoint.unlink(missing_ok=True)
    return part


def _large_enough(store: Store, keys: tuple[str, ...], spec: PartSpec) -> dict[str, StoredPair]:
    pairs = {key: StoredPair(store, key) for key in keys}
    patch = spec.train.patch if spec.train else math.inf
    return {key: pair for key, pair in pairs.items() if min(training_area(pair.record, spec).shape) >= patch}


def hardware() -> str:
    return torch.cuda.get_device_name() if best_device().type == "cuda" else f"{processor()}, {cores()} cores"
