from collections.abc import Callable, Mapping
from functools import cached_property
from inspect import signature
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from methods.catalogue import find_class
from methods.facts import PartSpec
from methods.interface import Batch, Input
from methods.module.facts import SCALE_ARGUMENTS, Module, PlainNetwork
from methods.module.ranges import misfit
from methods.modules import NetworkPart
from methods.probing import size_multiple
from zoomkit.errors import UserError
from zoomkit.nets.resample import Bicubic, pad_mirrored
from zoomkit.seeds import seeded
from zoomkit.settings import CHANNELS

SettingsT = TypeVar("SettingsT", bound=PlainNetwork)
_PENALTIES: dict[str, Callable[[Tensor], Tensor]] = {
    "l1": torch.abs,
    "l2": torch.square,
    "charbonnier": lambda error: (error**2 + 1e-6).sqrt(),
}


def build_network(kind: Callable[..., Any], args: Mapping[str, Any], scale: int) -> nn.Module:
    """An argument that takes the scale gets it, unless `args` has it."""
    name, parameters = kind.__name__, signature(kind).parameters
    by_scale = {each: scale for each in SCALE_ARGUMENTS if each in parameters}
    try:
        network = kind(**by_scale | dict(args))
    except TypeError as error:
        raise UserError(
            f"{name} cannot be built ({error}): correct `args`. It takes {', '.join(parameters)}."
        ) from error
    if not isinstance(network, nn.Module):
        raise UserError(f"{name} gives no nn.Module: name the network's class.")
    return network


class PlainPart(NetworkPart[SettingsT]):
    channels_last = False

    def __init__(self, spec: PartSpec, parents: Mapping[str, nn.Module]) -> None:
        super().__init__(spec, parents)
        self.enlarge = Bicubic(spec.domain_in, spec.scale)

    def call(self, pixels: Tensor) -> Tensor:
        """The network alone, on pixels from 0 to 1."""
        raise NotImplementedError

    def forward(self, low: Input) -> Tensor:
        # It gets a copy, since some networks write to their input.
        output = self.call(low.pixels.clone(memory_format=torch.contiguous_format))
        has_skip = isinstance(self.settings, PlainNetwork) and self.settings.skip
        return output + self.enlarge(low.pixels) if has_skip else output

    def predict_crops(self, low: Input) -> Tensor:
        return self(low)

    def loss(self, batch: Batch) -> Tensor:
        error = self.predict_crops(batch.input) - batch.target
        if self.settings.loss in _PENALTIES:
            return (batch.confidence * _PENALTIES[self.settings.loss](error)).mean()
        # The user's loss knows nothing of confidence, so the prediction is made right where the target is not trusted.
        return self._own_loss(batch.target + batch.confidence * error, batch.target).mean()

    @cached_property
    def _own_loss(self) -> Callable[[Tensor, Tensor], Tensor]:
        """A class, such as `torch.nn:SmoothL1Loss`, is built first. Its parameters are neither trained nor saved."""
        found: Any = find_class(self.settings.loss, in_repository=True)
        loss = found() if isinstance(found, type) else found
        return loss.to(self.device) if isinstance(loss, nn.Module) else loss


class ModulePart(PlainPart[Module]):
    def build(self) -> nn.Module:
        return build_network(find_class(self.settings.network, in_repository=True), self.settings.args, self.spec.scale)

    def call(self, pixels: Tensor) -> Tensor:
        output = self.network(pixels * self.settings.range)
        if not isinstance(output, Tensor):
            raise UserError(
                f"{self.settings.shown_title()} returns a {type(output).__name__}: make it return the image."
            )
        return output / self.settings.range

    def load_given(self, path: Path) -> None:
        super().load_given(path)
        domain = self.spec.domain_in
        with torch.no_grad(), seeded(0):
            trial = type(self)(self.spec, {})  # A call may change a network, as it does one that folds its layers.
            trial.load_state_dict(self.state_dict())
            trial.eval()
            doubt = misfit(
                lambda x: trial.predict_crops(Input(x, domain)), self.settings.range, domain, self.spec.scale
            )
        self.found_departures += (doubt,) if doubt else ()

    def predict_crops(self, low: Input) -> Tensor:
        (height, width), scale = low.pixels.shape[2:], self.spec.scale
        padded = low.each(lambda pixels: pad_mirrored(pixels, 0, -height % self._multiple, 0, -width % self._multiple))
        return self(padded)[..., : height * scale, : width * scale]

    @cached_property
    def _multiple(self) -> int:
        device = next(self.network.parameters()).device
        modes = {module: module.training for module in self.network.modules()}
        try:
            with torch.no_grad(), torch.random.fork_rng(devices=[]):
                self.network.eval()
                return size_multiple(
                    lambda pixels: self.call(pixels.to(device)), CHANNELS[self.spec.domain_in], self.spec.scale
                )
        finally:
            for module, was_training in modes.items():
                module.training = was_training
