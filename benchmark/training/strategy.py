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

    A generator's loss gives its critic none, and research code often calls `backward` itself. So if a part steps its
    own optimisers, its gradients are averaged here: after `manual_backward`, for clipping, and before every step.
    """

    def __init__(self) -> None:
        super().__init__(find_unused_parameters=True)

    def setup_optimizers(self, trainer: Trainer) -> None:
        super().setup_optimizers(trainer)
        if not trainer.lightning_module.automatic_optimization:
            for optimiser in self.optimizers:
                optimiser.register_step_pre_hook(_average_for_step)

    def backward(self, closure_loss: Tensor, optimizer: Optimizer | None, *args: Any, **kwargs: Any) -> Tensor:
        part = self.lightning_module
        assert part is not None
        if part.automatic_optimization:
            return super().backward(closure_loss, optimizer, *args, **kwargs)
        if (inputs := kwargs.get("inputs")) is not None:  # An iterator could be read only once.
            kwargs["inputs"] = [inputs] if isinstance(inputs, Tensor) else list(inputs)
        with self.block_backward_sync():
            closure_loss = super().backward(closure_loss, optimizer, *args, **kwargs)
        _average(kwargs.get("inputs") or part.parameters())
        return closure_loss


def _average_for_step(optimiser: Optimizer, *arguments: Any) -> None:
    _average(parameter for group in optimiser.param_groups for parameter in group["params"])


@torch.no_grad()
def _average(parameters: Iterable[Tensor]) -> None:
    """Gradients that were averaged before stay as they are, so those of a step's pieces can be added up."""
    learned = [parameter for parameter in parameters if parameter.requires_grad]
    if not learned:
        return
    gradients = [torch.zeros_like(parameter) if parameter.grad is None else parameter.grad for parameter in learned]
    is_used = gradients[0].new_tensor([parameter.grad is not None for parameter in learned])
    joined = torch.cat([*(gradient.flatten() for gradient in gradients), is_used])
    torch.distributed.all_reduce(joined)
    joined /= torch.distributed.get_world_size()
    *means, is_used = joined.split([*(gradient.numel() for gradient in gradients), len(learned)])
    for parameter, gradient, mean, is_used_anywhere in zip(learned, gradients, means, is_used.tolist(), strict=True):
        # One that no process used keeps no gradient, so that its optimiser passes it over, as it would on one device.
        if is_used_anywhere:
            parameter.grad = gradient.copy_(mean.view(gradient.shape))
