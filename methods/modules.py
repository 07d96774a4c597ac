"""The Lightning side of a method that is one network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import torch
from torch import Tensor, nn

from methods.facts import PartSpec
from methods.interface import Batch, Input, Part, Zoomer
from methods.network import NetworkMethod
from methods.retired.earlier import without_mark
from zoomkit.nets.checkpoints import State, load_network_in, load_whole, read_state
from zoomkit.nets.resample import Bicubic

SettingsT = TypeVar("SettingsT", bound=NetworkMethod)


class NetworkPart(Part, Generic[SettingsT]):
    """`network` is what inference uses. By default it maps pixels to pixels, and is trained on L1."""

    channels_last = True  # It is quicker, but breaks a network that calls `view` on a convolution's output.

    def __init__(self, spec: PartSpec, parents: Mapping[str, nn.Module]) -> None:
        super().__init__(spec, parents)
        self.settings = cast(SettingsT, spec.settings)
        self.enlarge = Bicubic("rgb", spec.scale)
        inherited = parents.get("pretraining")
        self.network = inherited.get_submodule("network") if inherited else self.build()
        if self.channels_last:
            self.network.to(memory_format=torch.channels_last)

    def build(self) -> nn.Module:
        raise NotImplementedError

    def forward(self, low: Input) -> Tensor:
        return self.network(low.pixels)

    def loss(self, batch: Batch) -> Tensor:
        return (batch.confidence * (self(batch.input) - batch.target).abs()).mean()

    def read_weights(self, path: Path) -> State:
        """An official file's tensors, under `network`'s own names."""
        return read_state(path)

    def fit_to(self, state: State) -> None:
        """Rebuild `network`, if given weights decide its size."""

    def load_given(self, path: Path) -> None:
        def load(state: State) -> None:
            self.fit_to(state)
            load_whole(self.network, state, path, f"{self.settings.shown_title()} x{self.spec.scale}")

        load_network_in(without_mark(self.read_weights(path)), load, path)

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        state_dict, prefix = without_mark(state_dict), "network."
        given = {name.removeprefix(prefix): tensor for name, tensor in state_dict.items() if name.startswith(prefix)}
        # A network that already fits is kept, since a training that resumes has its hooks on that one.
        if (self.spec.weights or self.spec.exported) and _shapes(given) != _shapes(self.network.state_dict()):
            self.fit_to(given)
        return super().load_state_dict(state_dict, strict, assign)


def _shapes(state: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in state.items()}


class NetworkZoomer(Zoomer):
    def predict(self, tile: Input, state: None) -> Tensor:
        return self.parts["network"](tile)
