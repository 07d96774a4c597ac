"""Training one part."""

import math
from contextlib import suppress
from pathlib import Path

import torch
from lightning import LightningModule

from benchmark.datasets.pairs import StoredPair
from benchmark.stages.parts import load_parts, start_part
from benchmark.stages.tasks import Train
from benchmark.store import Store
from benchmark.store.records import PartRecord
from benchmark.system.machine import cores, processor
from benchmark.terminal import Progress
from benchmark.training.callbacks import Curve
from benchmark.training.checkpoints import save_tensors
from benchmark.training.crops import Crops, CropsModule, training_area
from benchmark.training.trainer import Fitting, fit, is_mixed
from methods.facts import PartSpec
from methods.inference import best_device
from zoomkit.errors import UserError

CHECKPOINT = "checkpoint.ckpt"
_VALIDATION_BATCHES = 8


class _Place:
    """Where a training's files go. That follows what it has loaded, which may grow as it runs."""

    def __init__(self, task: Train, store: Store) -> None:
        self.task, self.store = task, store
        current = task.code.current(store)
        begun = next((key for key in current if (self._folder(key) / CHECKPOINT).exists()), None)
        self._earlier = current[begun] if begun else None
        self.checkpoint = self._folder(begun) / CHECKPOINT if begun else None

    def _folder(self, dependencies: str) -> Path:
        return self.store.folder("parts", self.task.result_key(dependencies))

    def save_dependencies(self) -> str:
        return self.task.code.save(self.store, self.task.code.used(self._earlier))

    def save(self, state: dict) -> None:
        path = self._folder(self.save_dependencies()) / CHECKPOINT
        save_tensors(state, path)
        if path != self.checkpoint:
            self.remove_checkpoint()
        self.checkpoint = path

    def remove_checkpoint(self) -> None:
        if self.checkpoint:
            self.checkpoint.unlink(missing_ok=True)
            with suppress(OSError):  # It stays if it holds the weights.
                self.checkpoint.parent.rmdir()


def train(task: Train, store: Store, progress: Progress, rank: int = 0) -> LightningModule:
    specs, place = task.method.parts(), _Place(task, store)
    spec, parents = specs[task.part], load_parts(store, specs, task.stored_parts)
    torch.manual_seed(task.seed)
    part = start_part(spec, parents)
    pairs, curve = _large_enough(store, task.training, spec), Curve()
    try:
        if spec.train:
            if not pairs:
                raise UserError(
                    f"no training input or overlap is {spec.train.patch} pixels a side: lower --train.patch."
                )
            crops = Crops(list(pairs.values()), spec, task.seed, spec.train.steps, rank, task.devices)
            held_out = list(_large_enough(store, task.validation, spec).values())
            checks = Crops(held_out, spec, 0, min(_VALIDATION_BATCHES, spec.train.steps)) if held_out else None
            curve = fit(part, Fitting(CropsModule(crops, checks), place, task.checkpoint_seconds, progress))
        weights = {name: tensor.cpu() for name, tensor in part.state_dict().items()}
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise ArithmeticError("training diverged: lower --train.lr")
    except ArithmeticError:
        place.remove_checkpoint()  # A retry must not start from weights that have diverged.
        raise
    if rank:
        return part
    dependencies = place.save_dependencies()
    key = task.result_key(dependencies)
    save_tensors(weights, store.folder("parts", key) / "weights.pt")
    record = PartRecord(
        spec=spec.public(),
        seed=task.seed,
        parameters=sum(parameter.numel() for parameter in getattr(part, "network", part).parameters()),
        sha256=store.digest(store.folder("parts", key) / "weights.pt", remember=False),
        pairs=tuple(pairs),
        seconds=curve.seconds,
        device=hardware() if task.devices == 1 else f"{hardware()}, {task.devices} processes",
        mixed_precision=bool(spec.train and is_mixed(part, spec.train)),
        curve=tuple(curve.points),
        dependencies=dependencies,
        parents=task.weights,
        versions=task.code.versions(),
    )
    store.write("parts", key, record)
    place.remove_checkpoint()
    return part


def _large_enough(store: Store, keys: tuple[str, ...], spec: PartSpec) -> dict[str, StoredPair]:
    pairs = {key: StoredPair(store, key, among=len(keys)) for key in keys}
    patch = spec.train.patch if spec.train else math.inf
    return {key: pair for key, pair in pairs.items() if min(training_area(pair.record, spec).shape) >= patch}


def hardware() -> str:
    return torch.cuda.get_device_name() if best_device().type == "cuda" else f"{processor()}, {cores()} cores"
