from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from methods.calling import build_network, call_network, channel_arguments, refusing_the_impossible, rehearsed
from methods.catalogue import find_class, repository_of
from methods.facts import PartSpec
from methods.inference import best_device
from methods.interface import Input
from methods.module.arguments import plain_arguments
from methods.module.channels import DEPARTURES, TAKEN, through
from methods.module.conventions import Convention, find_convention
from methods.module.facts import SCALE_ARGUMENTS, CalledNetwork, Module, PlainNetwork
from methods.module.ranges import misfit
from methods.modules import NetworkPart
from methods.probing import check_scale, texture
from methods.provenance.scripts import as_its_own_script
from zoomkit.errors import UserError
from zoomkit.nets.extra_state import keep_as_tensors
from zoomkit.nets.resample import Bicubic, pad_mirrored
from zoomkit.seeds import seeded
from zoomkit.settings import CELL_SIDE, CHANNELS

T = TypeVar("T")
SettingsT = TypeVar("SettingsT", bound=PlainNetwork)
CalledT = TypeVar("CalledT", bound=CalledNetwork)


def pad_reflected(pixels: Tensor, down: int, right: int) -> Tensor:
    """As BasicSR and spandrel pad: by reflection as far as the image reaches, and then by repeating the edge."""
    rows, columns = min(down, pixels.shape[2] - 1), min(right, pixels.shape[3] - 1)
    reflected = nn.functional.pad(pixels, (0, columns, 0, rows), "reflect")
    return nn.functional.pad(reflected, (0, right - columns, 0, down - rows), "replicate")


class PlainPart(NetworkPart[SettingsT]):
    channels_last = False

    def __init__(self, spec: PartSpec, parents: Mapping[str, nn.Module]) -> None:
        super().__init__(spec, parents)
        self.enlarge = Bicubic(spec.domain_in, spec.scale)
        self._set_aside: list[nn.Module] = []  # A list keeps it out of the state dict.

    def on_validation_model_eval(self) -> None:
        """A copy is validated, since `eval()` may add layers to a network, or fold them for good."""
        with suppress(RuntimeError, TypeError):  # Some cannot be copied, and `train()` must then undo it.
            copy = deepcopy(self.network)
            self._set_aside, self.network = [self.network], copy
        self.eval()

    def on_validation_end(self) -> None:
        if self._set_aside:
            self.network = self._set_aside.pop()

    def on_fit_start(self) -> None:
        """A fit starts again if memory ran out, which it may have done in validation."""
        self.on_validation_end()

    def call(self, pixels: Tensor) -> Tensor:
        """The network alone, on pixels from 0 to 1."""
        raise NotImplementedError

    def forward(self, low: Input) -> Tensor:
        # It gets a copy, since some networks write to their input.
        output = self.call(low.pixels.clone(memory_format=torch.contiguous_format))
        has_skip = isinstance(self.settings, PlainNetwork) and self.settings.skip
        return output + self.enlarge(low.pixels) if has_skip else output


class CalledPart(PlainPart[CalledT]):
    """The network is built and called as its repository would do it."""

    def make(self) -> nn.Module:
        """A new network, as its class gives it."""
        raise NotImplementedError

    def white(self) -> int:
        return 1

    def window(self) -> int:
        """A number of which the input's sides must be a multiple, even if the network would take others."""
        return 1

    def build(self) -> nn.Module:
        self.repository, self.enlarge = (
            repository_of(self.settings.network),
            Bicubic(self.spec.domain_in, self.spec.scale),
        )
        self.factor = self.spec.scale * CELL_SIDE[self.spec.domain_in] // CELL_SIDE[self.spec.domain_out]
        with refusing_the_impossible(self.settings.shown_title()):
            key = self.spec.implementation, repr(self.settings), self.spec.scale
            self.convention = rehearsed(key, lambda: self._on_some_device(self.make(), self._find_convention))
            network = self.make()
        if not network.training:  # Lightning would train it as it is, and stored weights are those of training mode.
            network.train()
        if self.convention.is_lazy:
            self._on_some_device(network, self._make_lazy_layers)
        self.found_departures = (DEPARTURES[self.convention.channels],) if self.convention.channels else ()
        return network

    def unasked(self, kind: Callable[..., Any]) -> dict[str, Any]:
        """The arguments that take the scale, and the required ones that take a number of channels."""
        taken = TAKEN[self.settings.channels] if self.settings.channels else None
        counts = (taken or CHANNELS[domain] for domain in (self.spec.domain_in, self.spec.domain_out))
        scale = 1 if self.settings.after_bicubic else self.spec.scale
        return channel_arguments(kind, *counts) | dict.fromkeys(SCALE_ARGUMENTS, scale)

    def construct(self, kind: Callable[..., Any], args: Mapping[str, Any]) -> nn.Module:
        self.found_arguments = plain_arguments(kind, args, self.unasked(kind))
        with as_its_own_script(self.repository):
            return build_network(kind, args, self.unasked(kind))

    def _on_some_device(self, network: nn.Module, work: Callable[[nn.Module, torch.device], T]) -> T:
        """On the CPU if it can, so that every machine draws the same weights. Some networks need their GPU."""
        try:
            return work(network, torch.device("cpu"))
        except Exception:
            if (device := best_device()).type == "cpu":
                raise
        both = nn.ModuleList([network, self.enlarge]).to(device)
        try:
            return work(network, device)
        finally:
            both.cpu()

    def _find_convention(self, network: nn.Module, device: torch.device) -> Convention:
        def run(network: nn.Module, convention: Convention, pixels: Tensor) -> Tensor:
            return self._run(network, convention, pixels.to(device))

        with as_its_own_script(self.repository):
            return find_convention(network, run, self.settings, self.factor, self.window())

    def _make_lazy_layers(self, network: nn.Module, device: torch.device) -> None:
        """Its optimiser and its stored weights need them. Batch normalisation needs two pictures."""
        side = self.convention.multiple * -(-32 // self.convention.multiple)
        pixels = texture(CHANNELS[self.spec.domain_in], side, side).repeat(2, 1, 1, 1)
        with torch.no_grad(), suppress(UserError):  # Its output is not needed.
            self._run(network, self.convention, pixels.to(device))

    def call(self, pixels: Tensor) -> Tensor:
        return self._run(self.network, self.convention, pixels)

    def _run(self, network: nn.Module, convention: Convention, pixels: Tensor) -> Tensor:
        settings, white = self.settings, self.white()
        height, width = (side * self.factor for side in pixels.shape[2:])

        def bare(given: Tensor) -> Tensor:
            shape = len(given), TAKEN[convention.channels] if convention.channels else CHANNELS[self.spec.domain_out]
            arguments = convention.unasked, settings.forward_args, settings.output
            with as_its_own_script(self.repository):
                image = call_network(network, given * white, (*shape, height, width), *arguments)
            if convention.channels and image.shape[2:] != (height, width):  # Adding its colour would hide that.
                check_scale(image.shape, pixels.shape, self.factor)
                raise ValueError(f"it returned shape {tuple(image.shape)} for {tuple(given.shape)}")
            return image / white

        if settings.after_bicubic:
            return through(convention.channels, bare, self.enlarge(pixels), lambda colour: colour)
        return through(convention.channels, bare, pixels, self.enlarge)

    def call_padded(self, low: Input, pad: Callable[[Tensor, int, int], Tensor]) -> Tensor:
        """The prediction for an input of any size, which `pad` grows at the bottom and at the right."""
        (height, width), multiple = low.pixels.shape[2:], self.convention.multiple
        padded = low.each(lambda pixels: pad(pixels, -height % multiple, -width % multiple))
        return super().forward(padded)[..., : height * self.factor, : width * self.factor]


class ModulePart(CalledPart[Module]):
    def make(self) -> nn.Module:
        kind = find_class(self.settings.network, in_repository=True, argv=self.settings.argv)
        return self.construct(kind, self.settings.args)

    def white(self) -> int:
        return self.settings.range

    def load_given(self, path: Path) -> None:
        super().load_given(path)
        domain = self.spec.domain_in
        with torch.no_grad(), seeded(0):
            trial = type(self)(self.spec, {})  # A call may change a network, as it does one that folds its layers.
            keep_as_tensors(trial)
            trial.load_state_dict(self.state_dict())
            trial.eval()
            doubt = misfit(
                lambda x: trial.predict_crops(Input(x, domain)), self.settings.range, domain, self.spec.scale
            )
        self.found_departures += (doubt,) if doubt else ()

    def predict_crops(self, low: Input) -> Tensor:
        return self.call_padded(low, lambda pixels, down, right: pad_mirrored(pixels, 0, down, 0, right))
