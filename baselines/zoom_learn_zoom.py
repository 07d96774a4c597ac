"""Zoom to Learn, Learn to Zoom (Zhang et al., CVPR 2019): its RAW-to-RGB network and its CoBi loss."""

from functools import partial
from itertools import repeat

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.common import start_passing
from zoomkit.imaging.resize import cubic
from zoomkit.nets.blocks import Residual, conv

Statistics = list[tuple[Tensor, ...]]
_KNEES = (0, 0.02, 0.08, 0.25)
_BOOST = 8  # keeps the image above the normalised features that are added to it


class Norm(nn.Module):
    """Uses its input's own statistics, in testing too: the batch's with no gain, or else each image's with one."""

    def __init__(self, width: int, instance: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width)) if instance else None
        self.bias = nn.Parameter(torch.zeros(width))
        self.eps = 1e-5 if instance else 1e-3
        self.held: tuple[Tensor, ...] = ()  # a whole image's variance and mean, while its tiles go through

    def forward(self, x: Tensor) -> Tensor:
        gain = torch.ones_like(self.bias) if self.weight is None else self.weight
        if not self.training:
            self.held = self.held or torch.var_mean(x, dim=(0, 2, 3), correction=0)
            return F.batch_norm(x, self.held[1], self.held[0], gain, self.bias, eps=self.eps)
        if self.weight is None:
            return F.batch_norm(x, None, None, gain, self.bias, training=True, eps=self.eps)
        return F.group_norm(x, len(gain), gain, self.bias, self.eps)


def rgb_gains(gains: Tensor) -> Tensor:
    """The planes' linear gains (B, 4, 1, 1) as factors (B, 3, 1, 1) for an image under a gamma curve."""
    return gains[:, [0, 1, 3]] ** (1 / 2.2)


class RawResNet(nn.Module):
    """RGGB planes (B, 4, h, w), not white-balanced, and their gains (B, 4, 1, 1) to sRGB (B, 3, 2sh, 2sw).

    With `instance_norm` it is RAW-to-sRGB's port to PyTorch, and otherwise the original in TensorFlow.
    """

    def __init__(self, scale: int, width: int, blocks: int, up_width: int, instance_norm: bool) -> None:
        super().__init__()
        norm = partial(Norm, instance=instance_norm)
        self.input_stage = nn.Sequential(conv(4, width, 9), nn.PReLU(width))
        self.blocks = [f"resblock_{index}" for index in range(1, blocks + 1)]
        for name in self.blocks:
            first = nn.ZeroPad2d((1, 2, 1, 2)), nn.Conv2d(width, width, 4, bias=False), norm(width), nn.PReLU(width)
            self.add_module(name, Residual(*first, conv(width, width, bias=False), norm(width)))
        self.resblock_output = nn.Sequential(conv(width, width, bias=False), norm(width))
        self.stages = [f"deconv_stage{index}" for index in range(1, scale.bit_length() + 1)]
        for index, name in enumerate(self.stages):
            grow = nn.ConvTranspose2d(up_width, up_width, 3, 2)
            self.add_module(name, nn.Sequential(conv(up_width if index else width, up_width), grow, nn.PReLU(up_width)))
        self.deconv_output_stage = conv(up_width, 3, 9)
        # A doubling gives one line too many. TensorFlow drops the last, which centres sample n on pixel 2n + 1.
        self.kept = slice(1, None) if instance_norm else slice(0, -1)
        if not instance_norm:
            for parameter in self.parameters():  # Those with one axis are biases and PReLU slopes.
                (nn.init.zeros_ if parameter.ndim == 1 else nn.init.xavier_uniform_)(parameter)

    def _norms(self) -> list[Norm]:
        return [module for module in self.modules() if isinstance(module, Norm)]

    def _trunk(self, planes: Tensor, statistics: Statistics | None) -> Tensor:
        for norm, held in zip(self._norms(), statistics or repeat(()), strict=False):
            norm.held = held
        x = first = self.input_stage(planes[:, [0, 1, 3, 2]].contiguous(memory_format=torch.channels_last))
        for name in self.blocks:
            x = self.get_submodule(name)(x)
        return first + self.resblock_output(x)

    def survey(self, planes: Tensor) -> tuple[Tensor, Statistics]:
        """One whole image's features and statistics, in eval mode. Given those, tiles agree with the whole."""
        return self._trunk(planes, None), [norm.held for norm in self._norms()]

    def forward(self, planes: Tensor, gains: Tensor, statistics: Statistics | None = None) -> Tensor:
        return self.enlarge(self._trunk(planes, statistics), gains)

    def enlarge(self, x: Tensor, gains: Tensor) -> Tensor:
        for name in self.stages:
            mix, grow, activation = self.get_submodule(name).children()
            x = activation(grow(mix(x))[..., self.kept, self.kept])
        return self.deconv_output_stage(x) * rgb_gains(gains)

    @torch.no_grad()
    def start_as_interpolator(self) -> None:
        """Begin as an interpolating demosaic under a gamma curve, which a few hinges for each colour draw."""
        first, carried, scale = self.get_parameter("input_stage.0.weight"), 3 * len(_KNEES), 2 ** (len(self.stages) - 1)
        first[:carried] = 0
        pixel = 0 if self.kept.start else 2 * scale - 1
        for plane, (colour, row, column) in enumerate(((0, 0, 0), (1, 0, 1), (2, 1, 1), (1, 1, 0))):
            # Read every plane at the pixel on which the doublings put sample 0.
            down, across = (
                cubic(np.arange(-4, 5) + (at * scale + (scale - 1) / 2 - pixel) / (2 * scale)) for at in (row, column)
            )
            first[colour:carried:3, plane] = _BOOST * torch.tensor(np.outer(down, across)) / (2 if colour == 1 else 1)
        self.get_parameter("input_stage.0.bias")[:carried] = -_BOOST * torch.tensor(_KNEES).repeat_interleave(3)
        self.get_parameter("input_stage.1.weight")[:carried] = 0
        self.get_parameter("resblock_output.0.weight")[:carried] = 0
        if (gain := self._norms()[-1].weight) is not None:
            gain[:carried] = 0
        line = torch.tensor([0.5, 1, 0.5])
        for name in self.stages:
            start_passing(self.get_submodule(f"{name}.0"))
            grow = self.get_parameter(f"{name}.1.weight")
            grow[:, :3], self.get_parameter(f"{name}.1.bias")[:3] = 0, 0
            grow[range(3), range(3)] = torch.outer(line, line)
        knees = np.array([*_KNEES, 1])
        bends = np.diff(np.diff(knees ** (1 / 2.2)) / np.diff(knees), prepend=0) / _BOOST
        curve = self.get_parameter(f"{self.stages[0]}.0.weight")
        curve[:3, :carried, 1, 1] = torch.kron(torch.tensor(bends)[None], torch.eye(3))
        start_passing(self.deconv_output_stage)


def cobi(prediction: Tensor, target: Tensor, positions: int, cosine: bool, patch: int = 1) -> Tensor:
    """The contextual bilateral loss of feature maps (B, C, H, W), as the authors' code has it.

    Features are `patch` pixels a side, at `positions` squared random places that both maps share.
    """
    height, width = (side - patch + 1 for side in prediction.shape[2:])
    chosen = torch.randperm(height * width, device=prediction.device)[: positions**2]
    rows, columns = chosen // width, chosen % width
    down, across = (torch.arange(patch, device=chosen.device).view(shape) for shape in ((-1, 1, 1), (-1, 1)))
    p, q = (each[:, :, rows + down, columns + across].flatten(1, 3).mT for each in (prediction, target))
    if cosine:
        centre = p.mean(dim=(0, 1))
        distances = (1 - F.normalize(q - centre, dim=2) @ F.normalize(p - centre, dim=2).mT) / 2
    else:
        distances = _squared_distances(255 * q, 255 * p)
    places = 255 * torch.stack([rows / height, columns / width], dim=1)[None]
    affinity = (_affinity(distances) + _affinity(_squared_distances(places, places))) / 2
    return -affinity.amax(dim=1).mean(dim=1).log().mean()


def _squared_distances(q: Tensor, p: Tensor) -> Tensor:
    return (q.square().sum(dim=2)[:, :, None] + p.square().sum(dim=2)[:, None] - 2 * q @ p.mT).clamp(min=0)


def _affinity(distances: Tensor) -> Tensor:
    """(B, i, j): how strongly target feature i prefers prediction feature j to the rest."""
    relative = distances / (distances.amin(dim=2, keepdim=True) + 1e-3)
    return ((1 - relative) / 0.5).softmax(dim=2)
