"""Frozen ImageNet VGG features."""

from collections.abc import Sequence

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from zoomkit.nets.pretrained import locate

_CONVOLUTIONS_PER_STAGE = {"vgg16": (2, 2, 3, 3, 3), "vgg19": (2, 2, 4, 4, 4)}


def feature_weights(name: str) -> dict[str, Tensor]:
    """The convolutions of a backbone, keyed as in torchvision's `features`: `0.weight`, `0.bias`, ..."""
    path = locate(name)
    weights = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    return {key.removeprefix("features."): value for key, value in weights.items() if key.startswith("features.")}


class VggFeatures(nn.Module):
    """sRGB (B, 3, H, W) in [0, 1] to the named layers, such as `relu3_2` or `conv5_4`.

    The weights are unsaved buffers, so they reach no optimiser and no checkpoint.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str, layers: Sequence[str], normalise: bool = True, average_pooling: bool = False) -> None:
        super().__init__()
        self.layers, self.normalise = tuple(layers), normalise
        self.pool = nn.AvgPool2d(2) if average_pooling else nn.MaxPool2d(2)
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1), persistent=False)
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1), persistent=False)
        weights, index = feature_weights(name), 0
        deepest = max(layer[-3:] for layer in layers)
        self.steps: list[str] = []
        for stage, count in enumerate(_CONVOLUTIONS_PER_STAGE[name], start=1):
            for step in (f"{stage}_{number}" for number in range(1, count + 1)):
                if step <= deepest:
                    self.steps.append(step)
                    for kind in ("weight", "bias"):
                        self.register_buffer(f"{kind}{step}", weights[f"{index}.{kind}"], persistent=False)
                index += 2
            index += 1

    def forward(self, image: Tensor) -> list[Tensor]:
        x = (image - self.mean) / self.deviation if self.normalise else image
        found = {}
        for step in self.steps:
            if step.endswith("_1") and step != "1_1":
                x = self.pool(x)
            x = F.conv2d(x, self.get_buffer(f"weight{step}"), self.get_buffer(f"bias{step}"), padding=1)
            found[f"conv{step}"], x = x, F.relu(x)
            found[f"relu{step}"] = x
        return [found[layer] for layer in self.layers]
