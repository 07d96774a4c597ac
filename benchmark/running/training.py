"""Training one part with Lightning, and loading it again."""

import hashlib
import logging
import math
import time
import warnings
from collections.abc import Mapping
from copy import deepcopy
from pkgutil import resolve_name
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch.utils.data import DataLoader

from benchmark.datasets.pairs import StoredPair
from benchmark.running.crops import Crops, training_area
from benchmark.running.records import PartRecord
from benchmark.running.tasks import Progress, Train
from benchmark.store import Store, atomic
from methods.facts import PartSpec
from methods.inference import best_device
from methods.interface import Part
from zoomkit.errors import UserError

_CURVE_POINTS = 200
_VALIDATIONS = 4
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


def train(task: Train, store: Store, progress: Progress) -> LightningModule:
    specs = task.recipe.load().parts(task.recipe.scale)
    spec = specs[task.part]
    earlier = {name: key for name, key in task.parts.items() if name != task.part}
    parents = load_parts(store, specs, earlier)
    torch.manual_seed(task.seed)
    part = _given(spec) if spec.weights else build_part(spec, parents)
    started, curve = time.perf_counter(), _Curve(progress)
    pairs = _large_enough(store, task.training, spec)
    if spec.train:
        if not pairs:
            raise UserError(f"no training input or overlap is {spec.train.patch} pixels a side: lower --train.patch.")
        validation = list(_large_enough(store, task.validation, spec).values())
        _fit(part, spec, task.seed, list(pairs.values()), validation, curve)
    weights = {name: tensor.cpu() for name, tensor in part.state_dict().items()}
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise ArithmeticError("training diverged: lower --train.lr")
    path = store.folder("parts", task.key) / "weights.pt"
    with atomic(path) as scratch, scratch.open("wb") as file:
        torch.save(weights, file)
    record = PartRecord(
        spec=spec.public(),
        seed=task.seed,
        parameters=sum(parameter.numel() for parameter in getattr(part, "network", part).parameters()),
        sha256=hashlib.sha256(path.read_bytes()).hexdigest(),
        pairs=tuple(pairs),
        seconds=time.perf_counter() - started,
        device=best_device().type,
        curve=tuple(curve.points),
    )
    store.write("parts", task.key, record)
    return part


def _large_enough(store: Store, keys: tuple[str, ...], spec: PartSpec) -> dict[str, StoredPair]:
    pairs = {key: StoredPair(store, key) for key in keys}
    patch = spec.train.patch if spec.train else math.inf
    return {key: pair for key, pair in pairs.items() if min(training_area(pair.record, spec).shape) >= patch}


def _fit(
    part: LightningModule,
    spec: PartSpec,
    seed: int,
    training: list[StoredPair],
    validation: list[StoredPair],
    curve: Callback,
) -> None:
    """The last iterate is kept. Validation only draws a curve."""
    assert spec.train is not None
    steps, on_gpu = spec.train.steps, best_device().type == "cuda"
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    # Spawned, since LibRaw and OpenCV can deadlock in a forked worker.
    workers: dict[str, Any] = {"num_workers": 4, "multiprocessing_context": "spawn"} if on_gpu else {}
    batches = DataLoader(Crops(training, spec, seed, steps), batch_size=None, collate_fn=_same, **workers)
    checks = None
    if validation and type(part).validation_step is not LightningModule.validation_step:
        crops = Crops(validation, spec, 0, min(_VALIDATION_BATCHES, steps))
        checks = DataLoader(crops, batch_size=None, collate_fn=_same)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        trainer = Trainer(
            accelerator=best_device().type,
            devices=1,
            plugins=[LightningEnvironment()],  # one process, even inside a Slurm job
            max_epochs=1,
            gradient_clip_val=spec.train.clip,
            val_check_interval=steps // _VALIDATIONS or steps,
            num_sanity_val_steps=0,
            callbacks=[curve],
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        trainer.fit(part, batches, checks)


def _same(batch: Any) -> Any:
    return batch


class _Curve(Callback):
    """Keeps what the part logs, and moves the progress bar."""

    def __init__(self, progress: Progress) -> None:
        self.progress, self.step = progress, 0
        self.points: list[dict[str, float]] = []

    def on_train_batch_end(self, trainer: Trainer, part: LightningModule, outputs: Any, batch: Any, index: int) -> None:
        self.step, steps = index + 1, int(trainer.num_training_batches)
        self.progress(self.step, steps)
        if self.step % max(steps // _CURVE_POINTS, 1) == 0:
            self._keep(trainer, validating=False)

    def on_validation_end(self, trainer: Trainer, part: LightningModule) -> None:
        self._keep(trainer, validating=True)

    def _keep(self, trainer: Trainer, validating: bool) -> None:
        logged = {
            name: float(value)
            for name, value in trainer.callback_metrics.items()
            if name.startswith("val") == validating
        }
        if not all(map(math.isfinite, logged.values())):
            raise ArithmeticError(f"training diverged by step {self.step}: lower --train.lr")
        self.points.append({"step": self.step, **logged})
