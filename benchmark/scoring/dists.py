"""DISTS (Ding, Ma, Wang and Simoncelli, 2020) with its authors' weights, at full size and in exact tiles."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from benchmark.scoring.availability import parameters_of
from methods.inference import best_device
from zoomkit.nets.precision import true_float32
from zoomkit.nets.vgg import feature_weights
from zoomkit.tiling import Box, tiles

_TILE = 640
_HALO = 112  # The deepest layer sees 105 pixels to each side, and has a stride of 16.
_STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))  # VGG-16's convolutions, by torchvision's numbers.
_STRIDES = (1, 1, 2, 4, 8, 16)  # Of the image itself and of each stage.
_STABILISER = 1e-6


@cache
def _vgg(device: torch.device) -> dict[str, Tensor]:
    return {key: value.to(device) for key, value in feature_weights("vgg16").items()}


@cache
def _channel_weights() -> tuple[np.ndarray, np.ndarray]:
    """Alpha and beta, each (1475,), scaled so that together they sum to 1."""
    saved = torch.load(parameters_of("dists"), "cpu", weights_only=True)
    alpha, beta = (saved[name].detach().double().numpy().ravel() for name in ("alpha", "beta"))
    total = alpha.sum() + beta.sum()
    return alpha / total, beta / total


@torch.no_grad()
@true_float32()  # TF32 would make a score depend on the GPU.
def dists(
    target: np.ndarray, predictions: Sequence[np.ndarray], mask: None, peak: float, tile: int = _TILE
) -> list[float]:
    """For 8-bit RGB (3, H, W). It needs only each channel's moments over the image, so tiles add up their sums."""
    alpha, beta = _channel_weights()
    of_target, of_predictions = np.zeros((3, len(alpha))), np.zeros((len(predictions), 3, len(alpha)))
    for core, outer in tiles(target.shape[1], target.shape[2], tile, _HALO):
        reference = _features(target[outer.index], core.within(outer))
        of_target[0] += np.concatenate([np.full(len(x), x[0].numel()) for x in reference])
        of_target[1:] += np.hstack([_sums(x, x)[:2] for x in reference])
        for index, prediction in enumerate(predictions):
            layers = zip(_features(prediction[outer.index], core.within(outer)), reference, strict=True)
            of_predictions[index] += np.hstack([_sums(y, x) for y, x in layers])
    mean_x, square_x = of_target[1:] / of_target[0]
    mean_y, square_y, product = (of_predictions / of_target[0]).transpose(1, 0, 2)
    texture = (2 * mean_x * mean_y + _STABILISER) / (mean_x**2 + mean_y**2 + _STABILISER)
    variances = square_x - mean_x**2 + square_y - mean_y**2
    structure = (2 * (product - mean_x * mean_y) + _STABILISER) / (variances + _STABILISER)
    return (1 - texture @ alpha - structure @ beta).tolist()


def _sums(y: Tensor, x: Tensor) -> np.ndarray:
    """Of y, y^2 and xy over each channel: (3, C). Variances are their differences, which needs float64."""
    sums = []
    for ours, theirs in zip(y.split(16), x.split(16), strict=True):
        ours = ours.double()
        sums.append(torch.stack([ours.sum((1, 2)), ours.square().sum((1, 2)), (ours * theirs).sum((1, 2))]))
    return torch.cat(sums, dim=1).cpu().numpy()


def _features(rgb: np.ndarray, core: Box) -> list[Tensor]:
    """The image and the last layer of each stage, as (C, h, w), cut to the samples that belong to `core`."""
    image = torch.tensor(np.ascontiguousarray(rgb), device=best_device())[None] / 255
    weights, layers = _vgg(image.device), [image]
    mean, deviation = image.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    x = (image - mean) / deviation
    for stage, convolutions in enumerate(_STAGES):
        if stage:
            x = _l2_pool(x)
        for number in convolutions:
            x = F.conv2d(x, weights[f"{number}.weight"], weights[f"{number}.bias"], padding=1).relu_()
        layers.append(x)
    return [
        layer[0, :, core.top // stride : -(-core.bottom // stride), core.left // stride : -(-core.right // stride)]
        for layer, stride in zip(layers, _STRIDES, strict=True)
    ]


def _l2_pool(x: Tensor) -> Tensor:
    """In place of VGG's max pooling: the root of the mean square under a Hann window, at every second sample."""
    line = x.new_tensor([0.25, 0.5, 0.25])
    window = torch.outer(line, line).expand(x.shape[1], 1, 3, 3)
    return (F.conv2d(x.square(), window, stride=2, padding=1, groups=x.shape[1]) + 1e-12).sqrt()
