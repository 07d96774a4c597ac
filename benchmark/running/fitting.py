"""One Lightning fit, which goes on from its last checkpoint."""

import io
import logging
import math
import signal
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch.utils.data import DataLoader

from benchmark.running.crops import Crops
from benchmark.running.signals import held_signals
from benchmark.running.tasks import Progress
from benchmark.store import atomic
from benchmark.terminal import say
from methods.facts import Training
from methods.inference import best_device
from methods.interface import Part
from zoomkit.nets.precision import has_bfloat16, sped_up

_CURVE_POINTS = 200
_VALIDATIONS = 4
_STEPS_BETWEEN_VOTES = 10  # several processes must agree to save, and asking makes a GPU wait


@dataclass(frozen=True)
class Fitting:
    training: Crops
    validation: Crops | None  # only draws a curve: the last iterate is kept
    checkpoint: Path
    seconds_between_checkpoints: float
    progress: Progress


class Curve(Callback):
    """Keeps what the part logs and the time spent, across restarts."""

    def __init__(self) -> None:
        self.points: list[dict[str, float]] = []
        self._step, self._started = 0, time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def state_dict(self) -> dict[str, Any]:
        return {"points": self.points, "step": self._step, "seconds": self.seconds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.points, self._step, self._started = state["points"], state["step"], time.perf_counter() - state["seconds"]

    def on_train_batch_end(self, trainer: Trainer, part: LightningModule, outputs: Any, batch: Any, index: int) -> None:
        self._step = index + 1
        if self._step % max(int(trainer.num_training_batches) // _CURVE_POINTS, 1) == 0:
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
            raise ArithmeticError(f"training diverged by step {self._step}: lower --train.lr")
        self.points.append({"step": self._step, **logged})


def fit(part: LightningModule, fitting: Fitting) -> Curve:
    """A signal takes effect once a checkpoint is saved. If the process outlives it, training goes on."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    train, inner = fitting.training.train, part.inner() if isinstance(part, Part) else []
    while True:
        with held_signals() as caught, warnings.catch_warnings(), sped_up(inner, is_mixed(part, train), train.compile):
            warnings.filterwarnings("ignore", module="lightning")
            try:
                return _fit_once(part, fitting, caught)
            except _Saved:
                continue


def is_mixed(part: LightningModule, train: Training) -> bool:
    return train.precision == "mixed" and isinstance(part, Part) and bool(part.inner()) and has_bfloat16(best_device())


class _Saved(Exception):
    """Training stopped for a signal."""


def _fit_once(part: LightningModule, fitting: Fitting, caught: list[int]) -> Curve:
    crops, start, curve = fitting.training, _steps_done(fitting.checkpoint), Curve()
    # Spawned, since LibRaw and OpenCV can deadlock in a forked worker.
    on_gpu: dict[str, Any] = {"num_workers": 4, "multiprocessing_context": "spawn", "pin_memory": True}
    options = on_gpu if best_device().type == "cuda" else {}
    batches = DataLoader(crops, None, sampler=_Remaining(start, len(crops)), collate_fn=_same, **options)
    validates = fitting.validation and type(part).validation_step is not LightningModule.validation_step
    trainer = Trainer(
        accelerator=best_device().type,
        devices=crops.processes,
        strategy="auto" if crops.processes == 1 else "ddp_find_unused_parameters_true",
        use_distributed_sampler=False,  # each process cuts its own share of every batch
        plugins=[LightningEnvironment(), _AtomicCheckpoints()],  # our own processes, even inside a Slurm job
        max_epochs=1,
        gradient_clip_val=crops.train.clip,
        val_check_interval=len(crops) // _VALIDATIONS or len(crops),
        num_sanity_val_steps=0,
        callbacks=[curve, _Steps(fitting, caught)],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    checks = DataLoader(fitting.validation, None, collate_fn=_same) if fitting.validation and validates else None
    trainer.fit(part, batches, checks, ckpt_path=fitting.checkpoint if start else None, weights_only=True)
    return curve


def _steps_done(checkpoint: Path) -> int:
    if not checkpoint.exists():
        return 0
    try:
        return torch.load(checkpoint, "cpu", weights_only=True)["callbacks"][Curve.__qualname__]["step"]
    except Exception:  # a damaged archive fails in many ways
        say(f"{checkpoint} is damaged, so this part starts again.")
        return 0


def _same(batch: Any) -> Any:
    return batch


@dataclass(frozen=True)
class _Remaining:
    """Lightning counts on from a checkpoint's step, but would read the batches from the first."""

    start: int
    steps: int

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.start, self.steps))

    def __len__(self) -> int:
        return self.steps


class _AtomicCheckpoints(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        save_tensors(checkpoint, Path(path))


def save_tensors(values: dict[str, Any], path: Path) -> None:
    """Through memory, since torch would report a full disk as an error of its own."""
    buffer = io.BytesIO()
    torch.save(values, buffer)
    with atomic(path) as scratch:
        scratch.write_bytes(buffer.getbuffer())


class _Steps(Callback):
    """Seeds each step, moves the progress bar, and saves."""

    def __init__(self, fitting: Fitting, caught: list[int]) -> None:
        self.fitting, self.caught, self.saved = fitting, caught, time.monotonic()
        self.on_sigterm = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: Trainer, part: LightningModule) -> None:
        if signal.getsignal(signal.SIGTERM) is not self.on_sigterm:  # Lightning's own would exit without saving
            signal.signal(signal.SIGTERM, self.on_sigterm)

    def on_train_batch_start(self, trainer: Trainer, part: LightningModule, batch: Any, index: int) -> None:
        seed = hash((self.fitting.training.seed, index, trainer.global_rank)) % 2**32
        torch.default_generator.manual_seed(seed)
        if part.device.type == "cuda":
            torch.cuda.manual_seed(seed)

    def on_train_batch_end(self, trainer: Trainer, part: LightningModule, outputs: Any, batch: Any, index: int) -> None:
        step, steps = index + 1, len(self.fitting.training)
        self.fitting.progress(step, steps)
        if step == steps or (trainer.world_size > 1 and step % _STEPS_BETWEEN_VOTES):
            return
        due = time.monotonic() >= self.saved + self.fitting.seconds_between_checkpoints
        stop, due = (trainer.strategy.reduce_boolean_decision(vote, all=False) for vote in (bool(self.caught), due))
        if stop or due:
            trainer.save_checkpoint(self.fitting.checkpoint, weights_only=False)
            self.saved = time.monotonic()
        if stop:
            raise _Saved
