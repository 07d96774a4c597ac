"""SelfDZSR's frozen matcher. At width 64, its state dict is that of the official `Student_model` file."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.matching import IMAGENET_DEVIATION, IMAGENET_MEAN, best_matches
from baselines.selfdzsr.layers import TAPS, resized
from zoomkit.nets.blocks import conv


class Stem(nn.Module):
    """VGG-16 up to conv3_1 without its pooling. It gives features of length 1, at a quarter of the image's size."""

    mean: Tensor
    std: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1))
        self.register_buffer("std", torch.tensor(IMAGENET_DEVIATION).view(1, 3, 1, 1))
        layers: list[tuple[str, nn.Module]] = []
        inputs = 3
        for name, factor in (("1_1", 1), ("1_2", 1), ("2_1", 2), ("2_2", 2), ("3_1", 4)):
            layers += [(f"conv{name}", conv(inputs, factor * width)), (f"relu{name}", nn.ReLU(inplace=True))]
            inputs = factor * width
        self.model = nn.Sequential(OrderedDict(layers[:-1]))

    def forward(self, image: Tensor) -> Tensor:
        features = self.model((image - self.mean) / self.std)
        return F.normalize(resized(features, (image.shape[2] // 4, image.shape[3] // 4)), dim=1)


class Matcher(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.feature_extraction_image1, self.feature_extraction_image2 = Stem(width), Stem(width)
        self.requires_grad_(False)

    @torch.no_grad()
    def forward(self, guide: Tensor, reference: Tensor) -> Tensor:
        """Returns each tap's offset from the guide (B, 3, h, w) to its match, as (B, 18, h/4, w/4) with rows first."""
        ours, theirs = self.feature_extraction_image1(guide), self.feature_extraction_image2(reference)
        keys = F.unfold(theirs, 3)
        index = best_matches(F.unfold(ours, 3), keys / (keys.norm(dim=1, keepdim=True) + 1e-5))
        height, width, across = ours.shape[2] - 2, ours.shape[3] - 2, theirs.shape[3] - 2
        index = index.view(-1, height, width)
        rows, columns = (torch.arange(side, device=index.device) for side in (height, width))
        shift = torch.stack([index // across - rows[:, None], index % across - columns], dim=1).float()
        return torch.cat([F.pad(shift, (1 + j, 1 - j, 1 + i, 1 - i)) for i, j in TAPS], dim=1)
