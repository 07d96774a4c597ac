"""The two networks that span ZIC's subspaces (section 3.3).

Shapes: B images, C planes of h x w samples, scale s, and T = (3s)^2 kernel taps.
Each network is a local trunk and a pointwise head, so a large image can go through the head in pieces.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoomkit.imaging import bayer
from zoomkit.nets.blocks import Residual, conv, residual_block
from zoomkit.nets.resample import Bicubic
from zoomkit.settings import CHANNELS, Domain


class Trunk(nn.Sequential):
    """A ResNet without strides: (B, C, h, w) to (B, 2 * width, h, w). It sees 2 * blocks + 3 samples around."""

    def __init__(self, planes: int, width: int, blocks: int) -> None:
        body = Residual(*(residual_block(width) for _ in range(blocks)), conv(width, width))
        super().__init__(conv(planes, width), body, conv(width, 2 * width), nn.ReLU(inplace=True))

    def forward(self, y: Tensor) -> Tensor:
        return super().forward((2 * y - 0.5).contiguous(memory_format=torch.channels_last))


class ImageGenerator(nn.Module):
    """The basis images. With d_x = 0 there is one, and it is the output itself."""

    def __init__(self, domain: Domain, scale: int, d_x: int, width: int, blocks: int, bicubic_skip: bool) -> None:
        super().__init__()
        self.scale, self.planes, self.count = scale, CHANNELS[domain], max(d_x, 1)
        self.bicubic_skip = bicubic_skip
        self.bicubic = Bicubic(domain, scale)
        self.trunk = Trunk(self.planes, width, blocks)
        self.head = nn.ConvTranspose2d(2 * width, self.planes * self.count, scale, scale, bias=False)
        nn.init.normal_(self.head.weight, std=1e-3)

    def forward(self, y: Tensor) -> Tensor:
        """(B, C, h, w) to (B, C, d_x, sh, sw)."""
        return self.basis(self.trunk(y), self.bicubic(y))

    def basis(self, features: Tensor, enlarged: Tensor) -> Tensor:
        basis = self.head(features).unflatten(1, (self.planes, self.count)).contiguous()
        if self.bicubic_skip:
            basis[:, :, 0] += enlarged
        return basis

    def compose(self, y: Tensor, c_x: Tensor, features: Tensor | None = None) -> Tensor:
        """sum_j c_x^j x^j for c_x (C, d_x), folded into the linear head so that no basis image is formed."""
        weight = torch.einsum("fcjuv,cj->fcuv", self.head.weight.unflatten(1, c_x.shape), c_x)
        x = F.conv_transpose2d(self.trunk(y) if features is None else features, weight, stride=self.scale)
        return x + c_x[:, 0, None, None] * self.bicubic(y) if self.bicubic_skip else x


class KernelGenerator(nn.Module):
    """The basis kernels at every input sample. With d_k = 0 there is one, and it is the kernel itself."""

    def __init__(self, domain: Domain, scale: int, d_k: int, width: int, blocks: int, softmax: bool) -> None:
        super().__init__()
        self.softmax = softmax
        self.shape = (CHANNELS[domain], max(d_k, 1), (3 * scale) ** 2)
        self.trunk = Trunk(CHANNELS[domain], width, blocks)
        self.head = nn.Linear(2 * width, int(np.prod(self.shape)))
        # Start from Gaussians of several widths, so that Eq. 5 is well posed from the first step.
        widths = np.geomspace(0.4, 1.0, d_k) if d_k > 1 else [0.6]
        start = torch.stack([gaussian_kernels(domain, scale, width) for width in widths], dim=1).flatten()
        nn.init.normal_(self.head.weight, std=1e-2 if softmax else 1e-4)
        self.head.bias.data.copy_(start.clamp(min=1e-6).log() if softmax else start)

    def forward(self, y: Tensor) -> Tensor:
        """(B, C, h, w) to (B, h - 2, w - 2, C, d_k, T): the samples whose windows lie inside the image."""
        return self.basis(self.trunk(y)[..., 1:-1, 1:-1])

    def basis(self, features: Tensor) -> Tensor:
        kernels = self.head(features.permute(0, 2, 3, 1)).unflatten(-1, self.shape)
        return kernels.softmax(dim=-1) if self.softmax else kernels


def gaussian_kernels(domain: Domain, scale: int, sigma: float) -> Tensor:
    """(C, T): a Gaussian of `sigma` image pixels of the input, centred on each plane's phase."""
    deviation = sigma * scale / (2 if domain == "raw" else 1)
    offsets = np.arange(-scale, 2 * scale) - bayer.phases(domain, scale)[..., None]
    rows, columns = torch.tensor(np.exp(-0.5 * (offsets / deviation) ** 2)).float().unbind(1)
    kernels = (rows[:, :, None] * columns[:, None]).flatten(1)
    return kernels / kernels.sum(dim=1, keepdim=True)
