"""Which weights a training keeps: their moving average, and the best on validation."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from benchmark.training.callbacks import Curve

State = dict[str, Tensor]


class MovingAverage(Callback):
    """Of the parameters. Buffers are taken as they are.

    If it warms up, its decay rises to the given one, as in TensorFlow and timm. A short training would otherwise keep
    mostly its start.
    """

    def __init__(self, decay: float | None, warms_up: bool = True) -> None:
        self.decay, self.warms_up = decay, warms_up
        self.average: State = {}

    def state_dict(self) -> dict[str, Any]:
        return self.average

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.average = state

    def on_train_start(self, trainer: Trainer, part: LightningModule) -> None:
        if self.decay:
            live = dict(part.named_parameters(remove_duplicate=False))
            self.average = {
                name: self.average.get(name, each.detach().clone()).to(each.device) for name, each in live.items()
            }
            self._live: list[Tensor] = list(live.values())

    @torch.no_grad()
    def on_train_batch_end(self, trainer: Trainer, part: LightningModule, outputs: Any, batch: Any, index: int) -> None:
        if self.decay:
            decay = min(self.decay, (1 + index) / (10 + index)) if self.warms_up else self.decay
            torch._foreach_lerp_(list(self.average.values()), self._live, 1 - decay)

    def weights(self, part: LightningModule) -> State:
        """A copy on the CPU, averaged if there is a decay."""
        return {
            name: self.average.get(name, tensor).detach().cpu().clone() for name, tensor in part.state_dict().items()
        }


@dataclass(frozen=True)
class Validated:
    scores: dict[str, float]  # By metric.
    pictures: Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Validation:
    steps: Collection[int]  # After which it is done.
    score: Callable[[State], Validated]
    metric: str
    higher_is_better: bool


class Validate(Callback):
    """Scores the weights by the real inference path, and with `keeps_best` remembers the best."""

    def __init__(self, validation: Validation | None, keeps_best: bool, average: MovingAverage, curve: Curve) -> None:
        self.validation, self.keeps_best, self.average, self.curve = validation, keeps_best, average, curve
        self.best: dict[str, Any] = {}  # Its step, score and weights.

    def state_dict(self) -> dict[str, Any]:
        return self.best

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.best = state

    def on_train_batch_end(self, trainer: Trainer, part: LightningModule, outputs: Any, batch: Any, index: int) -> None:
        if not self.validation or index + 1 not in self.validation.steps or not trainer.is_global_zero:
            return
        weights = self.average.weights(part)
        validated = self.validation.score(weights)
        self.curve.show(trainer, validated.pictures)
        self.curve.add(trainer, {f"validation/{metric}": value for metric, value in validated.scores.items()})
        if self.keeps_best:
            score = validated.scores[self.validation.metric] * (1 if self.validation.higher_is_better else -1)
            if not self.best or score > self.best["score"]:
                self.best = {"step": index + 1, "score": score, "weights": weights}


class ContinueOptimisers(Callback):
    """Starts each optimiser with the moments that an earlier training ended with. The rate is this training's own."""

    def __init__(self, states: list[dict]) -> None:
        self.states = states

    def on_train_start(self, trainer: Trainer, part: LightningModule) -> None:
        if trainer.ckpt_path is None:
            for optimiser, earlier in zip(trainer.optimizers, self.states, strict=False):
                if type(optimiser).__name__ == earlier["kind"]:
                    optimiser.load_state_dict(optimiser.state_dict() | {"state": earlier["state"]})
