"""The 2,048 pooled features of an Inception-v3, after the clean resize of Parmar, Zhang and Zhu (2022)."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from PIL import Image
from piq.feature_extractors import fid_inception
from safetensors.torch import load_file
from torch import nn
from torchvision.models import Inception3

from benchmark.scoring.sets import Features
from methods.inference import best_device
from zoomkit.nets.precision import true_float32
from zoomkit.nets.pretrained import locate

_SIDE = 299


def fid(target: np.ndarray, predictions: Sequence[np.ndarray], mask: None, peak: float) -> list[Features]:
    return _features(_inception_2015(best_device()), target, predictions)


def torchvision_features(
    target: np.ndarray, predictions: Sequence[np.ndarray], mask: None, peak: float
) -> list[Features]:
    return _features(_torchvisions_inception(best_device()), target, predictions)


@cache
def _inception_2015(device: torch.device) -> nn.Module:
    """TensorFlow's network of 2015, which defines FID. It pools otherwise than torchvision's, as piq's blocks do."""
    with torch.device("meta"):
        network = Inception3(num_classes=1008, aux_logits=False, init_weights=False)
        for name, channels, pooled in (("5b", 192, 32), ("5c", 256, 64), ("5d", 288, 64)):
            setattr(network, f"Mixed_{name}", fid_inception.FIDInceptionA(channels, pooled))
        for name, channels in (("6b", 128), ("6c", 160), ("6d", 160), ("6e", 192)):
            setattr(network, f"Mixed_{name}", fid_inception.FIDInceptionC(768, channels))
        network.Mixed_7b, network.Mixed_7c = fid_inception.FIDInceptionE1(1280), fid_inception.FIDInceptionE2(2048)
    return _loaded(network, torch.load(locate("inception-2015"), "cpu", weights_only=True), device)


@cache
def _torchvisions_inception(device: torch.device) -> nn.Module:
    with torch.device("meta"):
        network = Inception3(aux_logits=False, init_weights=False)
    weights = {key: value for key, value in load_file(locate("inception-v3")).items() if "AuxLogits" not in key}
    return _loaded(network, weights, device)


def _loaded(network: Inception3, weights: dict[str, torch.Tensor], device: torch.device) -> nn.Module:
    """The load is strict, so no weight stays unset."""
    network.to_empty(device=device).load_state_dict(weights)
    network.fc = nn.Identity()
    return network.eval()


@torch.no_grad()
@true_float32()  # TF32 would make a score depend on the GPU.
def _features(network: nn.Module, target: np.ndarray, predictions: Sequence[np.ndarray]) -> list[Features]:
    # They go one at a time, so that an image's features do not depend on what is scored with it.
    images = (torch.tensor(_resized(rgb), device=best_device())[None] for rgb in (target, *predictions))
    of_target, *of_predictions = (network((image - 128) / 128)[0].cpu().numpy() for image in images)
    return [Features(own, of_target) for own in of_predictions]


def _resized(rgb: np.ndarray) -> np.ndarray:
    """Pillow's antialiased bicubic on each channel, in floats that are clipped but not rounded."""
    planes = (Image.fromarray(plane.astype(np.float32)) for plane in rgb)
    return np.stack([np.asarray(plane.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)) for plane in planes]).clip(
        0, 255
    )
