"""DDP for any part, including one that steps its own optimisers, as a GAN does."""

from collections.abc import Iterable
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.strategies import DDPStrategy
from torch import Tensor
from torch.optim import Optimizer

from methods.inference import best_device


def take_device(rank: int) -> str:
    """Makes its own GPU this process's default, so that it takes no memory on the first. Returns the backend to use."""
    if best_device().type != "cuda":
        return "gloo"
    torch.cuda.set_device(rank)
    return "nccl" if torch.distributed.is_nccl_available() else "gloo"  # Windows has no NCCL.


class AveragedGradients(DDPStrategy):
    """DDP waits for a gradient for every parameter that a loss depends on, and hears only of `manual_backward`.

    A generator's loss gives its critic none, and research code often calls `backward` itself. Both are averaged here.
    """

    def __init__(self) -> None:
        super().__init__(find_unused_parameters=True)
        self._is_averaged = False  # Whether the latest gradients came through `backward`.

    def setup_optimizers(self, trainer: Trainer) -> None:
        super().setup_optimizers(trainer)
        if not trainer.lightning_module.automatic_optimization:
            for optimiser in self.optimizers:
                optimiser.register_step_pre_hook(self._before_step)

    def backward(self, closure_loss: Tensor, optimizer: Optimizer | None, *args: Any, **kwargs: Any) -> Tensor:
        self._is_averaged = True
        if (inputs := kwargs.pop("inputs", None)) is None:
            return super().backward(closure_loss, optimizer, *args, **kwargs)
        learned = [inputs] if isinstance(inputs, Tensor) else list(inputs)
        with self.block_backward_sync():
            closure_loss = super().backward(closure_loss, optimizer, *args, inputs=learned, **kwargs)
        _average(learned)
        return closure_loss

    def _before_step(self, optimiser: Optimizer, *arguments: Any) -> None:
        if not self._is_averaged:
            _average(parameter for group in optimiser.param_groups for parameter in group["params"])
        self._is_averaged = False


@torch.no_grad()
def _average(parameters: Iterable[Tensor]) -> None:
    """Gradients that were averaged before stay as they are, so those of a step's pieces can be added up."""
    learned = [parameter for parameter in parameters if parameter.requires_grad]
    if not learned:
        return
    gradients = [torch.zeros_like(parameter) if parameter.grad is None else parameter.grad for parameter in learned]
    is_used = gradients[0].new_ones(len(learned))
    for number, parameter in enumerate(learned):
        if parameter.grad is None:
            is_used[number] = 0
    joined = torch.cat([*(gradient.flatten() for gradient in gradients), is_used])
    torch.distributed.all_reduce(joined)
    joined /= torch.distributed.get_world_size()
    *means, is_used = joined.split([*(gradient.numel() for gradient in gradients), len(learned)])
    for parameter, gradient, mean, is_used_anywhere in zip(learned, gradients, means, is_used, strict=True):
        # One that no process used keeps no gradient, so that its optimiser passes it over, as it would on one device.
        if parameter.grad is not None or is_used_anywhere:
            parameter.grad = gradient.copy_(mean.view(gradient.shape))
