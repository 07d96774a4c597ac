"""The parameters of a stored part, for the tables of a run that measures no costs."""

from contextlib import suppress
from copy import deepcopy

import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel

from benchmark.stages.cost.meter import metered
from benchmark.training.examples import example_input
from methods.facts import Facts, Method, PartSpec
from methods.inference import padded_input
from methods.modules import NetworkPart
from zoomkit.seeds import seeded

_SIDE = 32  # Of the input, in image pixels.


def count_parameters(part: nn.Module, spec: PartSpec, method: Method) -> int:
    """A part that is its method's whole inference counts as that uses it, and any other as it is stored."""
    if isinstance(part, NetworkPart) and method.facts.implementation == Facts.implementation:
        with suppress(Exception):  # It may refuse so small an input, or being copied, and still predict.
            return _used_by_inference(part, spec, method)
    return _stored(getattr(part, "network", part))


def _used_by_inference(part: NetworkPart, spec: PartSpec, method: Method) -> int:
    contract = method.contract(spec.scale, spec.domain_in)
    picture, views = example_input(contract, spec.scale, spec.domain_in, _SIDE)
    given, modes = (
        padded_input(picture, contract, views).to(part.device),
        {each: each.training for each in part.modules()},
    )
    network, part.network = part.network, deepcopy(part.network)  # Inference may fold a network for good.
    try:
        with torch.no_grad(), seeded(0), metered(part) as meter:
            getattr(part.eval(), "predict_crops", part)(given)
        return meter.parameters
    finally:
        part.network = network
        for module, was_training in modes.items():
            module.training = was_training


def _stored(module: nn.Module) -> int:
    """A part's own averaged copy of its network is not counted again."""

    def layout(child: torch.nn.Module) -> list[tuple[str, torch.Size]]:
        return [(name.removeprefix("module."), each.shape) for name, each in child.named_parameters()]

    def is_learned(child: torch.nn.Module) -> bool:
        return not isinstance(child, AveragedModel) and any(each.requires_grad for each in child.parameters())

    learned = [layout(child) for child in module.children() if is_learned(child)]
    copies = [child for child in module.children() if not is_learned(child) and layout(child) in learned]
    return sum(each.numel() for each in module.parameters()) - sum(
        each.numel() for c in copies for each in c.parameters()
    )
