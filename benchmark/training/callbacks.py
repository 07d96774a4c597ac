"""What the harness does around each training step."""

import math
import signal
import time
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from benchmark.terminal import Progress

_CURVE_POINTS = 200
_STEPS_BETWEEN_VOTES = 10  # Several processes must agree to save, and asking makes a GPU wait.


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


class SeededSteps(Callback):
    """Gives each step its own random numbers, so that a resumed training draws the same ones."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_batch_start(self, trainer: Trainer, part: LightningModule, batch: Any, index: int) -> None:
        seed = hash((self.seed, index, trainer.global_rank)) % 2**32
        torch.default_generator.manual_seed(seed)
        if part.device.type == "cuda":
            torch.cuda.manual_seed(seed)


class ReportProgress(Callback):
    def __init__(self, progress: Progress) -> None:
        self.progress = progress

    def on_train_batch_end(self, trainer: Trainer, part: LightningModule, outputs: Any, batch: Any, index: int) -> None:
        self.progress(index + 1, int(trainer.num_training_batches))


class SavedForSignal(Exception):
    """Training has saved itself, and stops so that a signal can take its course."""


class SaveRegularly(Callback):
    """Saves a checkpoint every so many seconds, and once a signal has been caught."""

    def __init__(self, seconds: float, caught: list[int]) -> None:
        self.seconds, self.caught, self.saved = seconds, caught, time.monotonic()
        self.on_sigterm = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: Trainer, part: LightningModule) -> None:
        if signal.getsignal(signal.SIGTERM) is not self.on_sigterm:  # Lightning's own would exit without saving.
            signal.signal(signal.SIGTERM, self.on_sigterm)

    def on_train_batch_end(self, trainer: Trainer, part: LightningModule, outputs: Any, batch: Any, index: int) -> None:
        step = index + 1
        if step == trainer.num_training_batches or (trainer.world_size > 1 and step % _STEPS_BETWEEN_VOTES):
            return
        due = time.monotonic() >= self.saved + self.seconds
        stop, due = (trainer.strategy.reduce_boolean_decision(vote, all=False) for vote in (bool(self.caught), due))
        if stop or due:
            trainer.save_checkpoint("", weights_only=False)  # The keeper decides the path.
            self.saved = time.monotonic()
        if stop:
            raise SavedForSignal
