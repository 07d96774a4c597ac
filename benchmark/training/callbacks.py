"""What the harness does around each training step."""

import math
import signal
import time
from collections.abc import Callable, Collection, Mapping
from typing import Any
from uuid import uuid4

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer

from benchmark.training.loggers import CurveLogger, Point
from zoomkit.seeds import seed_all

_CURVE_POINTS, _MOST_STEPS_BETWEEN_POINTS = 200, 250
_STEPS_BETWEEN_VOTES = 10  # Several processes must agree to save, and asking makes a GPU wait.


class Curve(Callback):
    """Gives the loggers what the part logs, and keeps that and the time spent across restarts."""

    def __init__(self, report: Callable[["Curve"], None] = lambda curve: None) -> None:
        self.report = report  # It is called about once a second.
        self.points: list[Point] = []
        self.run_id, self.step, self.latest = uuid4().hex[:16], 0, Point()
        self._validation_names: set[str] = set()
        self._started = self._reported = time.perf_counter()
        self._first_step, self._fit_started = 0, self._started

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    @property
    def steps_per_second(self) -> float:
        return (self.step - self._first_step) / (time.perf_counter() - self._fit_started)

    def state_dict(self) -> dict[str, Any]:
        names = sorted(self._validation_names)
        return {"points": self.points, "step": self.step, "seconds": self.seconds, "id": self.run_id, "names": names}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.points, self.step, self._started = state["points"], state["step"], time.perf_counter() - state["seconds"]
        self.run_id, self._validation_names = state["id"], set(state["names"])
        self.latest = {name: value for point in self.points for name, value in point.items()}

    def on_train_start(self, trainer: Trainer, part: LightningModule) -> None:
        for logger in _curve_loggers(trainer):
            logger.begin(self.run_id, self.points)
        self._first_step, self._fit_started = self.step, time.perf_counter()

    def on_train_batch_start(self, trainer: Trainer, part: LightningModule, batch: Any, index: int) -> None:
        self._lr = float(trainer.optimizers[0].param_groups[0]["lr"]) if trainer.optimizers else 0

    def on_train_batch_end(self, trainer: Trainer, part: LightningModule, outputs: Any, batch: Any, index: int) -> None:
        """Reading a value makes a GPU wait, so most steps read none."""
        self.step, steps = index + 1, int(trainer.num_training_batches)
        is_point = self.step % min(max(steps // _CURVE_POINTS, 1), _MOST_STEPS_BETWEEN_POINTS) == 0
        is_due = self.step == self._first_step + 1 or time.perf_counter() > self._reported + 1
        if is_point or is_due:
            logged = {
                name: value for name, value in trainer.callback_metrics.items() if name not in self._validation_names
            }
            if outputs and "loss" in outputs:
                logged["train/loss"] = outputs["loss"]
            values = {name: float(value) for name, value in logged.items()} | {"train/lr": self._lr}
            self.latest |= values
            if is_point:
                self.add(trainer, values)
        if is_due and trainer.is_global_zero:
            self.report(self)
            self._reported = time.perf_counter()

    def on_validation_start(self, trainer: Trainer, part: LightningModule) -> None:
        self._training_names = trainer.callback_metrics.keys() - self._validation_names

    def on_validation_end(self, trainer: Trainer, part: LightningModule) -> None:
        """A name belongs to validation if it first appears there, whatever it is called."""
        self._validation_names = trainer.callback_metrics.keys() - self._training_names
        self.add(trainer, {name: float(trainer.callback_metrics[name]) for name in sorted(self._validation_names)})

    def add(self, trainer: Trainer, values: dict[str, float]) -> None:
        """A value that is not finite is left out of its curve. Only the weights can diverge."""
        values = {name: value for name, value in values.items() if math.isfinite(value)}
        self.points.append({"step": self.step, **values})
        self.latest |= values
        if trainer.is_global_zero:
            for logger in trainer.loggers:
                logger.log_metrics(values, self.step)

    def show(self, trainer: Trainer, pictures: Mapping[str, np.ndarray]) -> None:
        for logger in _curve_loggers(trainer):
            logger.show(pictures, self.step)


def _curve_loggers(trainer: Trainer) -> list[CurveLogger]:
    return [logger for logger in trainer.loggers if isinstance(logger, CurveLogger) and trainer.is_global_zero]


class SeededSteps(Callback):
    """Gives each step its own random numbers, so that a resumed training draws the same ones."""

    def __init__(self, seed: int, earlier_steps: int = 0) -> None:
        self.seed, self.earlier_steps = seed, earlier_steps

    def on_train_batch_start(self, trainer: Trainer, part: LightningModule, batch: Any, index: int) -> None:
        seed_all(hash((self.seed, self.earlier_steps + index, trainer.global_rank)) % 2**32)


class TrainAfterValidation(Callback):
    """Lightning only resets each layer's flag, which would leave folded a layer that folds itself in `eval()`."""

    def on_validation_end(self, trainer: Trainer, part: LightningModule) -> None:
        part.train()  # Lightning then gives back their flags to any layers that were frozen.


class Diverged(ArithmeticError):
    pass


class StopIfDiverged(Callback):
    """Looks at the weights whenever the loss is not finite, and before they are validated, saved or kept."""

    def __init__(self, curve: Curve, validated_steps: Collection[int]) -> None:
        self.curve, self.validated_steps = curve, validated_steps

    def on_train_start(self, trainer: Trainer, part: LightningModule) -> None:
        # A sound network may start with a mask of -inf.
        self._finite = {name for name, tensor in _tensors(part) if tensor.isfinite().all()}

    def on_train_batch_end(self, trainer: Trainer, part: LightningModule, outputs: Any, batch: Any, index: int) -> None:
        is_suspect = not math.isfinite(self.curve.latest.get("train/loss", 0))
        if is_suspect or index + 1 in self.validated_steps or index + 1 == trainer.num_training_batches:
            self._check(part)

    def on_save_checkpoint(self, trainer: Trainer, part: LightningModule, checkpoint: dict[str, Any]) -> None:
        self._check(part)

    def _check(self, part: LightningModule) -> None:
        for name, tensor in _tensors(part):
            # A buffer may hold a bound that is infinite on purpose.
            if name in self._finite and (~tensor.isfinite() if tensor.requires_grad else tensor.isnan()).any():
                raise Diverged(f"training diverged by step {self.curve.step}: lower --train.lr")


def _tensors(part: LightningModule) -> list[tuple[str, torch.Tensor]]:
    return [*part.named_parameters(), *part.named_buffers()]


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
