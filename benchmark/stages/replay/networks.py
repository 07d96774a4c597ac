"""The replays of a part's training and of a model's predictions."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from inspect import ismethod
from typing import Any

import numpy as np
import torch
from lightning import Callback
from torch.optim.optimizer import register_optimizer_step_pre_hook

from benchmark.stages.parts import assemble, load_parts, seed_of, start_part, take_earlier_rows_weights
from benchmark.stages.replay import GRADIENTS, UPDATES, first_that_runs
from benchmark.stages.replay.harmless import up_to_any_change
from benchmark.stages.tasks import Predict, Train
from benchmark.store import Store, key_of
from benchmark.store.records import Replay
from benchmark.system.machine import processor
from benchmark.training.examples import example_batch, example_input
from benchmark.training.one_step import Stop, gradients_of, sketch, take_one_step
from methods.catalogue import find_class
from methods.inference import best_device, padded_input, with_multiple
from zoomkit.nets.precision import true_float32
from zoomkit.seeds import seeded

Numbers = dict[str, tuple[float, ...]]
_SMALL_SIDE, _USUAL_SIDE = 32, 128  # Of the input, in image pixels.
_CROPS = 2  # Batch normalisation needs more than one.


def replay_training(task: Train, store: Store) -> Replay:
    """The part's first weights and, if it trains, one step with its own loss, optimiser and callbacks."""

    def run(side: int, device: torch.device) -> Numbers:
        specs = task.method.parts()
        spec, parents = specs[task.part], load_parts(store, specs, task.stored_parts)
        with seeded(seed_of(spec, 0)):
            part = start_part(spec, parents)
            take_earlier_rows_weights(part, store, task.stored_parts)
            if spec.train is None:
                return {"weights": sketch(part.state_dict().values())}
            built = [up_to_any_change(find_class(named.name))(**named.args) for named in spec.train.callbacks]
            callbacks = [callback for callback in built if callback is not None]
            for hooked in (part, *callbacks):
                _guard_hooks(hooked)
            step = take_one_step(part, spec, callbacks, example_batch(spec, _CROPS, side), device)
        return {
            "first weights": step.weights,
            "losses": step.losses,
            GRADIENTS: step.gradients,
            UPDATES: step.updates,
            "learning rates": step.rates,
        }

    return _replay(task, run, task.patch or _SMALL_SIDE)


def _guard_hooks(hooked: object) -> None:
    """A hook that saves something ends there, and the step goes on."""
    for name in dir(type(hooked)):
        hook = getattr(hooked, name) if name.startswith(("on_", "setup", "prepare_data")) else None
        if ismethod(hook) and not hook.__module__.startswith(("lightning.pytorch.core", Callback.__module__)):
            setattr(hooked, name, up_to_any_change(hook))


def replay_prediction(task: Predict, store: Store) -> Replay:
    """The model's output, before it is clamped. A method that trains on each image stops at its first gradients."""

    def run(side: int, device: torch.device) -> Numbers:
        method, scale, numbers = task.method.load(), task.method.scale, Numbers()
        zoomer = assemble(method, scale, load_parts(store, task.method.parts(), task.stored_parts), device).eval()
        contract = method.contract(scale, task.data)
        picture, views = example_input(contract, scale, task.data, side)

        def stop(optimiser: torch.optim.Optimizer, *arguments: Any) -> None:
            numbers[GRADIENTS] = sketch(gradients_of(optimiser))
            raise Stop

        with register_optimizer_step_pre_hook(stop), suppress(Stop), torch.no_grad():
            if side > _SMALL_SIDE:
                contract = with_multiple(zoomer, contract, picture)
            whole = padded_input(picture, contract, views).to(device)
            numbers["predictions"] = sketch([zoomer.predict(whole, zoomer.adapt(whole))])
        return numbers

    return _replay(task, run, _USUAL_SIDE)


def _replay(task: Train | Predict, run: Callable[[int, torch.device], Numbers], larger_side: int) -> Replay:
    """On a small example and the CPU if it can, since that is quickest and repeats best."""

    def attempt(side: int, device: torch.device) -> Replay:
        with true_float32():
            return Replay(numbers=run(side, device), arithmetic=_arithmetic() if device.type == "cpu" else "")

    devices, sides = dict.fromkeys((torch.device("cpu"), best_device())), dict.fromkeys((_SMALL_SIDE, larger_side))
    attempts = [partial(attempt, side, device) for device in devices for side in sides]
    return first_that_runs(attempts, task.code.expected.words)


@cache
def _arithmetic() -> str:
    """A key of how this machine rounds. A convolution and a product show which kernels its libraries have chosen."""
    values = torch.randn(2, 32, 32, 32, generator=torch.Generator().manual_seed(0), dtype=torch.float32)
    results = torch.conv2d(values, values[0, :, :, :9].reshape(32, 32, 3, 3)), values @ values, values.exp()
    return key_of(processor(), torch.__version__, np.__version__, sketch(results))
