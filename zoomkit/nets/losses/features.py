"""Losses on VGG's features. Images are sRGB."""

from collections.abc import Collection, Mapping
from importlib.metadata import distribution

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoomkit.nets.vgg import VggFeatures

Features = Mapping[str, Tensor]  # By layer.
LPIPS_LAYERS = ("relu1_2", "relu2_2", "relu3_3", "relu4_3", "relu5_3")
_DISTANCES = {"l1": F.l1_loss, "l2": F.mse_loss, "frobenius": lambda a, b: torch.linalg.vector_norm(a - b)}


class NamedFeatures(nn.Module):
    """Gives any of VGG's layers by name, including the output of a pooling such as `pool3`."""

    def __init__(self, network: str, layers: Collection[str], normalise: bool = True) -> None:
        super().__init__()
        deepest = 4 if network == "vgg19" else 3
        pooled = {f"pool{stage}": f"relu{stage}_{2 if stage < 3 else deepest}" for stage in range(1, 6)}
        self.layers = tuple(layers)
        self.vgg = VggFeatures(network, [pooled.get(layer, layer) for layer in layers], normalise)
        self.to(memory_format=torch.channels_last)

    def forward(self, image: Tensor) -> Features:
        found = zip(self.layers, self.vgg(image.contiguous(memory_format=torch.channels_last)), strict=True)
        return {name: F.max_pool2d(layer, 2) if name.startswith("pool") else layer for name, layer in found}


def perceptual_loss(ours: Features, theirs: Features, weights: Mapping[str, float], distance: str = "l1") -> Tensor:
    """Returns the weighted sum of the layers' distances (Johnson et al., 2016)."""
    terms = [weight * _DISTANCES[distance](ours[name], theirs[name]) for name, weight in weights.items()]
    return torch.stack(terms).sum()


def style_loss(ours: Features, theirs: Features, weights: Mapping[str, float], distance: str = "l1") -> Tensor:
    """Returns the same for the layers' Gram matrices (Gatys et al., 2016)."""
    our_grams, their_grams = ({name: _gram(features[name]) for name in weights} for features in (ours, theirs))
    return perceptual_loss(our_grams, their_grams, weights, distance)


def _gram(layer: Tensor) -> Tensor:
    rows = layer.flatten(2)
    return rows @ rows.mT / rows[0].numel()


class LpipsLoss(nn.Module):
    """LPIPS (Zhang et al., 2018) from VGG-16's `LPIPS_LAYERS`, with the channels' weights of the `lpips` package."""

    def __init__(self) -> None:
        super().__init__()
        path = distribution("lpips").locate_file("lpips/weights/v0.1/vgg.pth")
        state = torch.load(str(path), "cpu", weights_only=True)
        for number, layer in enumerate(LPIPS_LAYERS):
            self.register_buffer(layer, state[f"lin{number}.model.1.weight"], persistent=False)

    def forward(self, ours: Features, theirs: Features) -> Tensor:
        gaps = {name: (_unit(ours[name]) - _unit(theirs[name])).square() for name in LPIPS_LAYERS}
        return torch.stack([F.conv2d(gap, self.get_buffer(name)).mean() for name, gap in gaps.items()]).sum()


def _unit(layer: Tensor) -> Tensor:
    """Unlike a square root, the norm has a finite gradient where all channels are zero."""
    return layer / (torch.linalg.vector_norm(layer, dim=1, keepdim=True) + 1e-10)
