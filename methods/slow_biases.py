"""The optimiser of the Caffe and MatConvNet baselines, whose biases learn more slowly than their weights."""

from typing import Any

from torch import nn
from torch.optim.lr_scheduler import LambdaLR

from methods.facts import PartSpec
from methods.interface import optimiser_for


def optimiser_with_slow_biases(network: nn.Module, spec: PartSpec) -> dict[str, Any]:
    """What `optimiser_for` gives, but with the biases at a tenth of the rate."""
    assert spec.train is not None
    named = dict(network.named_parameters())
    biases = [named.pop(name) for name in list(named) if name.endswith("bias")]
    configured = optimiser_for(named.values(), spec)
    optimiser, schedule = configured["optimizer"], configured["lr_scheduler"]
    optimiser.add_param_group({"params": biases, "lr": spec.train.lr / 10})
    schedule["scheduler"] = LambdaLR(optimiser, schedule["scheduler"].lr_lambdas[0])
    return configured
