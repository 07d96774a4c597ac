"""What the parts of DCSR and SelfDZSR share."""

from collections.abc import Iterable, Mapping
from typing import Any

from torch import nn

from methods.facts import PartSpec
from methods.interface import optimiser_for
from methods.modules import NetworkPart, SettingsT
from zoomkit.errors import UserError

# The networks that earlier versions trained under these names had one of these keys, and the authors' have none.
_EARLIER_KEYS = {"network.matcher.0.weight", "network.zoom.normalise.weight", "network.normalise.weight"}


def authors_optimiser(parameters: Iterable[nn.Parameter], spec: PartSpec) -> dict[str, Any]:
    """Returns the optimiser and schedule of `spec.train`, with the second beta of 0.999 that both papers use."""
    configuration = optimiser_for(parameters, spec)
    for group in configuration["optimizer"].param_groups:
        if "betas" in group:
            group["betas"] = (0.9, 0.999)
    return configuration


class DualLensPart(NetworkPart[SettingsT]):
    def configure_optimizers(self) -> Any:
        return authors_optimiser(self.parameters(), self.spec)

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        if _EARLIER_KEYS & state_dict.keys():
            raise UserError(
                f"these weights are from an earlier zoombench, whose {self.settings.facts.title} was not the authors' "
                "network, and they cannot be converted: run the experiment again to train new ones."
            )
        return super().load_state_dict(state_dict, strict, assign)
