"""What the parts of DCSR and SelfDZSR share."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import nn

from methods.facts import PartSpec
from methods.interface import optimiser_for
from methods.modules import NetworkPart, SettingsT
from zoomkit.errors import UserError

# The networks that release 0.1.0 trained under these names had one of these keys, and the authors' have none.
_FORMAT_1_KEYS = {"network.matcher.0.weight", "network.zoom.normalise.weight", "network.normalise.weight"}


def authors_optimiser(parameters: Iterable[nn.Parameter], spec: PartSpec) -> dict[str, Any]:
    """Returns the optimiser and schedule of `spec.train`, with the second beta of 0.999 that both papers use."""
    configuration = optimiser_for(parameters, spec)
    for group in configuration["optimizer"].param_groups:
        if "betas" in group:
            group["betas"] = (0.9, 0.999)
    return configuration


class DualLensPart(NetworkPart[SettingsT]):
    is_format_1 = False  # Loading weights of release 0.1.0 sets this, and replaces `network` with that release's.

    def build_format_1(self) -> nn.Module:
        raise NotImplementedError

    def configure_optimizers(self) -> Any:
        return authors_optimiser(self.parameters(), self.spec)

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        if _FORMAT_1_KEYS & state_dict.keys():
            self._become_format_1()
            # The generator's tensors are left out, because only training used them.
            kept = self.state_dict().keys()
            state_dict = {
                name: each for name, each in state_dict.items() if name in kept or not self.is_of_generator(name)
            }
        return super().load_state_dict(state_dict, strict, assign)

    def is_of_generator(self, name: str) -> bool:
        """Returns whether the stored tensor of this name belongs to SelfDZSR's generator."""
        return name.startswith("generator.")

    def _become_format_1(self) -> None:
        title = self.settings.facts.title
        if self.spec.exported and self.spec.train:
            raise UserError(
                f"these weights are of release 0.1.0's {title}, which is not the authors' network and can only "
                "predict: leave out `start_from` to train the authors' network."
            )
        self.network = self.build_format_1().to(memory_format=torch.channels_last)
        self.is_format_1 = True
        self.found_departures = (f"release 0.1.0's network, not the authors' {title}",)
