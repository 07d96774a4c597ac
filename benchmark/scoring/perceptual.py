"""LPIPS from the `lpips` package's own layers, in exact tiles, with each target's features computed once."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import lpips
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from benchmark.scoring.undefined import Undefined
from methods.inference import best_device
from zoomkit.nets.precision import true_float32
from zoomkit.nets.vgg import feature_weights
from zoomkit.tiling import Box, tiles

_TILE = 640
_HALO = 96  # covers the deepest layer's field of view in both networks, and is a multiple of its stride


@dataclass(frozen=True)
class Backbone:
    net: str
    weights: str
    strides: tuple[int, ...]
    smallest: int


VGG = Backbone("vgg", "vgg16", (1, 2, 4, 8, 16), 16)
ALEX = Backbone("alex", "alexnet", (4, 8, 16, 16, 16), 31)


def lpips_vgg(target: np.ndarray, predictions: Sequence[np.ndarray], mask: np.ndarray | None, _: float) -> list[float]:
    return distances(VGG, target, predictions, mask)


def lpips_alex(target: np.ndarray, predictions: Sequence[np.ndarray], mask: np.ndarray | None, _: float) -> list[float]:
    return distances(ALEX, target, predictions, mask)


class _NnpackConv(nn.Module):
    """A convolution by torch's NNPACK, which on a CPU is twice as fast as its default for VGG's wide 3x3 layers.

    torch itself chooses NNPACK only for batches of 16 or more.
    """

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv
        conv.weight.data = conv.weight.data.contiguous()

    def forward(self, x: Tensor) -> Tensor:
        conv = self.conv
        if x.shape[2] * x.shape[3] < 20**2:  # Transforming the filters would cost more than it saves.
            return conv(x)
        return torch._nnpack_spatial_convolution(x.contiguous(), conv.weight, conv.bias, padding=1)


@cache
def load(backbone: Backbone, device: torch.device) -> lpips.LPIPS:
    """`pnet_rand` only stops the package's own download; the strict load replaces every random weight."""
    weights = feature_weights(backbone.weights)
    with warnings.catch_warnings(), torch.random.fork_rng(devices=[]):
        warnings.simplefilter("ignore")
        model = lpips.LPIPS(net=backbone.net, pnet_rand=True, verbose=False)
    model.net.load_state_dict({key: weights[key.partition(".")[2]] for key in model.net.state_dict()})
    model = model.eval().to(device, memory_format=torch.channels_last)
    if backbone == VGG and device.type == "cpu" and torch.backends.nnpack.is_available():
        for stage in model.net.children():
            for name, layer in stage.named_children():
                if isinstance(layer, nn.Conv2d) and layer.in_channels >= 128:
                    setattr(stage, name, _NnpackConv(layer))
    return model


@torch.no_grad()
@true_float32()  # TF32 would make a score depend on the GPU.
def distances(
    backbone: Backbone,
    target: np.ndarray,
    predictions: Sequence[np.ndarray],
    mask: np.ndarray | None,
    tile: int = _TILE,
) -> list[float]:
    """For 8-bit RGB (3, H, W). Under a mask each layer is averaged over the pixels that count.

    Features see far, so the rest of a prediction is first replaced by the target: it then has no effect.
    """
    height, width = target.shape[1:]
    if min(height, width) < backbone.smallest:
        raise Undefined(f"LPIPS needs {backbone.smallest} pixels a side", "leave out the metric or the image.")
    model = load(backbone, best_device())
    mask = np.ones((height, width), bool) if mask is None else mask
    sums, areas = np.zeros((len(predictions), len(backbone.strides))), np.zeros(len(backbone.strides))
    for core, outer in tiles(height, width, tile, _HALO):
        counted = np.zeros(outer.shape, np.float32)
        counted[core.within(outer).index] = mask[core.index]
        if not counted.any():
            continue
        reference = _features(model, target[outer.index])
        weights = [_pool(counted, stride, layer) for stride, layer in zip(backbone.strides, reference, strict=True)]
        areas += [weight.sum().item() for weight in weights]
        for index, prediction in enumerate(predictions):
            shown = np.where(mask[outer.index], prediction[outer.index], target[outer.index])
            layers = zip(model.lins, _features(model, shown), reference, weights, strict=True)
            sums[index] += [(lin(a.sub_(b).square_()) * weight).sum().item() for lin, a, b, weight in layers]
    if not areas.all():
        raise Undefined("the mask leaves LPIPS nothing to score", "leave out the metric or widen the mask.")
    return (sums / areas).sum(axis=1).tolist()


def _features(model: lpips.LPIPS, rgb: np.ndarray) -> list[Tensor]:
    image = torch.tensor(np.ascontiguousarray(rgb), device=best_device())[None] / 127.5 - 1
    layers = model.net(model.scaling_layer(image).contiguous(memory_format=torch.channels_last))
    return [layer.div_(layer.square().sum(dim=1, keepdim=True).sqrt_() + 1e-10) for layer in layers]


def _pool(counted: np.ndarray, stride: int, layer: Tensor) -> Tensor:
    pooled = F.avg_pool2d(torch.from_numpy(counted)[None], stride).to(layer.device)
    return pooled[Box(0, 0, *layer.shape[2:]).index]
