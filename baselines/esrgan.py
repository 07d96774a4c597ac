"""ESRGAN's adversarial stage (Wang et al., ECCV Workshops 2018). The generator is spandrel's."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoomkit.nets.blocks import conv


def discriminator(width: int) -> nn.Sequential:
    """VGG-style, made for 128-pixel crops. Other sizes are pooled to the same 4x4 map."""
    layers: list[nn.Module] = []
    previous = 3
    for channels in (width, 2 * width, 4 * width, 8 * width, 8 * width):
        first = previous == 3
        layers += [conv(previous, channels, bias=first), nn.Identity() if first else nn.BatchNorm2d(channels)]
        layers += [nn.LeakyReLU(0.2), nn.Conv2d(channels, channels, 4, 2, 1, bias=False)]
        layers += [nn.BatchNorm2d(channels), nn.LeakyReLU(0.2)]
        previous = channels
    decide = nn.Linear(16 * previous, 100), nn.LeakyReLU(0.2), nn.Linear(100, 1)
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(4), nn.Flatten(), *decide)


def relativistic_loss(higher: Tensor, lower: Tensor) -> Tensor:
    """Small when each of the first logits is above the mean of the second, and each of the second below the first's."""
    return torch.add(F.softplus(lower.mean() - higher).mean(), F.softplus(lower - higher.mean()).mean()) / 2
