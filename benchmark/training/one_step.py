"""One training step on a given batch, summed up in a few numbers. It is what a replay compares."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor
from torch.nn import functional as F
from torch.nn.parameter import is_lazy
from torch.utils.data import DataLoader

from benchmark.training.batches import CropsModule
from benchmark.training.crops import Crops
from benchmark.training.loggers import Forwarding
from benchmark.training.trainer import Fitting, fit
from methods.facts import PartSpec
from methods.interface import Batch

_PROJECTIONS, _ROW = 4, 1024


class Stop(BaseException):
    """It ends a replay early, and passes any handler in the user's code."""


def sketch(tensors: Iterable[Tensor]) -> tuple[float, ...]:
    """Their norm and a few fixed projections, each of which moves by about the norm of any change to them."""
    flat = [tensor.detach().flatten().cpu() for tensor in tensors if isinstance(tensor, Tensor) and not is_lazy(tensor)]
    # Large values, as in a table of indexes or a mask of -inf, must not drown the others.
    values = torch.cat([torch.zeros(1, dtype=torch.float64), *flat]).double().nan_to_num(7e3, 9e3, -9e3).asinh()
    rows = F.pad(values, (0, -len(values) % _ROW)).view(-1, _ROW)
    projections = (_pattern(_PROJECTIONS, len(rows)) @ rows * _pattern(_PROJECTIONS, _ROW)).sum(dim=1)
    return values.norm().item(), *projections.tolist()


def _pattern(*shape: int) -> Tensor:
    """Values that look like noise of variance 1, and are the same in every version of every library."""
    places = torch.arange(1, math.prod(shape) + 1)
    return (places * places % 10007 * 2.399963).double().sin().view(shape) * math.sqrt(2)


def gradients_of(optimiser: torch.optim.Optimizer) -> list[Tensor]:
    learned = (parameter for group in optimiser.param_groups for parameter in group["params"])
    return [parameter.grad for parameter in learned if parameter.grad is not None]


class Step(Callback):
    """It comes after the user's callbacks, and stops the training before any hook of its end can run."""

    weights: tuple[float, ...] = ()
    losses: tuple[float, ...] = ()
    gradients: tuple[float, ...] = ()
    updates: tuple[float, ...] = ()
    rates: tuple[float, ...] = ()

    def on_train_start(self, trainer: Trainer, part: LightningModule) -> None:
        self.weights = sketch(part.state_dict().values())
        for value in part.parameters():
            if (
                value.requires_grad and not is_lazy(value) and not value.any()
            ):  # A layer that starts at zero would hide those behind it.
                value.data.copy_(0.01 * _pattern(*value.shape))
        self._before = {name: value.detach().clone() for name, value in part.named_parameters() if not is_lazy(value)}

    def on_before_backward(self, trainer: Trainer, part: LightningModule, loss: Tensor) -> None:
        self.losses += sketch([loss])[:1]

    def on_before_optimizer_step(self, trainer: Trainer, part: LightningModule, optimiser: Any) -> None:
        gradients = gradients_of(optimiser)
        self.gradients += sketch(gradients)
        # Adam would blow up the rounding of a gradient near zero, so the optimiser is tried on a fixed one.
        for gradient in gradients:
            gradient.copy_(0.01 * _pattern(*gradient.shape))

    def on_train_batch_end(self, trainer: Trainer, part: LightningModule, outputs: Any, batch: Any, index: int) -> None:
        self.updates = sketch(value - self._before.get(name, 0) for name, value in part.named_parameters())
        self.rates = tuple(float(group["lr"]) for optimiser in trainer.optimizers for group in optimiser.param_groups)
        vars(trainer)["callbacks"] = []  # They would take the stop for a crash.
        raise Stop


class _OneBatch(CropsModule):
    def __init__(self, spec: PartSpec, batch: Batch) -> None:
        assert spec.train is not None
        plain = spec.train.but(precision="float32", compile=False, ema=None, callbacks=())
        super().__init__(Crops([], spec.but(train=plain), 0, plain.steps))
        self.batch = batch

    def train_dataloader(self) -> DataLoader:
        """It is as long as the real one, since a schedule may ask for that."""
        steps: Any = range(len(self.training))
        return DataLoader(steps, None, collate_fn=lambda index: self.batch)


def take_one_step(
    part: LightningModule, spec: PartSpec, callbacks: list[Callback], batch: Batch, device: torch.device
) -> Step:
    step = Step()
    with suppress(Stop):
        loggers = [Forwarding(lambda point: None)]  # Some callbacks refuse to run without one.
        fit(part, Fitting(_OneBatch(spec, batch), loggers=loggers, callbacks=[*callbacks, step], device=device))
    return step
