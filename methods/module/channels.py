"""Running a network on pictures that have another number of channels than it has."""

from collections.abc import Callable

import torch
from torch import Tensor

from methods.module.facts import Channels

Map = Callable[[Tensor], Tensor]
_LUMA = (0.299, 0.587, 0.114)
TAKEN: dict[Channels, int] = {"luma": 1, "each": 1, "rgba": 4}
DEPARTURES: dict[Channels, str] = {
    "luma": "one channel, so its colour is bicubic",
    "each": "one channel, so each is enlarged by itself",
    "rgba": "given an opaque fourth channel",
}


def through(channels: Channels | None, network: Map, pixels: Tensor, enlarge: Map) -> Tensor:
    """From (B, C, h, w) to (B, C, H, W). `enlarge` is for the colour that the network does not see."""
    if channels == "luma":
        luma = (pixels * pixels.new_tensor(_LUMA)[:, None, None]).sum(dim=1, keepdim=True)
        colour = pixels - luma
        return network(luma) + enlarge(colour)
    if channels == "each":
        return torch.cat([network(plane.contiguous()) for plane in pixels.split(1, dim=1)], dim=1)
    if channels == "rgba":
        return network(torch.cat([pixels, torch.ones_like(pixels[:, :1])], dim=1))[:, :3]
    return network(pixels)
