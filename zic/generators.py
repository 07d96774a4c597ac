"""The two networks that span ZIC's subspaces (section 3.3).

Shapes: B images, C planes of h x w samples, scale s, and T = (3s)^2 kernel taps.
Each network is a local trunk and a pointwise head, so a large image can go through the head in pieces.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zic.solver import windows
from zoomkit.imaging import bayer, isp
from zoomkit.nets.blocks import Residual, conv, residual_block
from zoomkit.nets.resample import Bicubic, pad_mirrored
from zoomkit.settings import CHANNELS, Domain

_FAINT_DETAIL = 0.03  # The deviation at which features count half.


class Trunk(nn.Sequential):
    """A ResNet without strides: (B, C, h, w) to (B, 2 * width, h, w). It sees 2 * blocks + 3 samples around.

    A `gated` one fades its features out where the input is flat. The transposed convolution would otherwise turn
    constant features into a grid, which no kernel can see, and so no solve can remove.
    """

    def __init__(self, planes: int, width: int, blocks: int, gated: bool = False) -> None:
        body = Residual(*(residual_block(width) for _ in range(blocks)), conv(width, width))
        super().__init__(conv(planes, width), body, conv(width, 2 * width), nn.ReLU(inplace=True))
        self.gated = gated

    def forward(self, y: Tensor) -> Tensor:
        features = super().forward((2 * y - 0.5).contiguous(memory_format=torch.channels_last))
        return features * _detail(y) if self.gated else features


def _detail(y: Tensor) -> Tensor:
    """(B, 1, h, w), from 0 where 5x5 samples are all alike to 1 where they differ plainly."""
    tones = y.clamp(min=0).sqrt() if y.shape[1] == CHANNELS["raw"] else y  # The root is near to how RAW is shown.
    tones = tones.double()  # The solve would magnify what rounding left of a flat image's variance.
    mean, square = (F.avg_pool2d(each, 5, 1, 2, count_include_pad=False) for each in (tones, tones * tones))
    variance = (square - mean * mean).mean(dim=1, keepdim=True).clamp(min=0).to(y.dtype)
    return variance / (variance + _FAINT_DETAIL**2)


class DemosaicedBicubic(nn.Module):
    """Bayer planes (B, 4, h, w) to (B, 4, sh, sw), by the ISP's demosaic, bicubic, and sampling the mosaic again."""

    REACH = 3
    filters: Tensor

    def __init__(self, scale: int) -> None:
        super().__init__()
        # All three steps are linear, so one convolution with their response to each plane's impulse does them.
        middle = 2 * self.REACH
        impulses = np.zeros((4, 4, 2 * middle + 1, 2 * middle + 1), np.float32)
        impulses[range(4), range(4), middle, middle] = 1
        enlarged = Bicubic("rgb", scale)(torch.from_numpy(np.stack([isp.demosaic(each) for each in impulses]))).numpy()
        responses = F.pixel_unshuffle(
            torch.from_numpy(np.stack([bayer.pack(bayer.sample(each)) for each in enlarged])), scale
        )
        filters = responses[..., self.REACH : -self.REACH, self.REACH : -self.REACH].flip(2, 3).transpose(0, 1)
        self.scale = scale
        self.register_buffer("filters", filters.contiguous(), persistent=False)

    def forward(self, y: Tensor) -> Tensor:
        padded = pad_mirrored(y, self.REACH, self.REACH, self.REACH, self.REACH)
        return F.pixel_shuffle(F.conv2d(padded, self.filters), self.scale)


class ImageGenerator(nn.Module):
    """The basis images. With d_x = 0 there is one, and it is the output itself."""

    def __init__(
        self,
        domain: Domain,
        scale: int,
        d_x: int,
        width: int,
        blocks: int,
        bicubic_skip: bool,
        demosaiced: bool = False,
        gated: bool = False,
    ) -> None:
        super().__init__()
        self.scale, self.planes, self.count = scale, CHANNELS[domain], max(d_x, 1)
        self.bicubic_skip = bicubic_skip
        self.bicubic = DemosaicedBicubic(scale) if demosaiced else Bicubic(domain, scale)
        self.trunk = Trunk(self.planes, width, blocks, gated)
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
        # Every kernel starts flat. Gaussians would be a prior that the paper lacks, and like the simulator's own blur.
        nn.init.normal_(self.head.weight, std=1e-2)
        nn.init.constant_(self.head.bias, 1 / self.shape[2])

    def forward(self, y: Tensor) -> Tensor:
        """(B, C, h, w) to (B, h - 2, w - 2, C, d_k, T): the samples whose windows lie inside the image."""
        return self.basis(self.trunk(y)[..., 1:-1, 1:-1])

    def basis(self, features: Tensor) -> Tensor:
        kernels = self.head(features.permute(0, 2, 3, 1)).unflatten(-1, self.shape)
        return kernels.softmax(dim=-1) if self.softmax else kernels

    def degrade(self, y: Tensor, x: Tensor) -> Tensor:
        """Eq. 4 for each of y's basis kernels: x (B, C, sh, sw) to (B, C, d_k, h - 2, w - 2).

        Without the softmax a kernel is linear in the features. So x is filtered by the head's own weights, and the
        features mix the results: no kernel is formed.
        """
        planes, count, _ = self.shape
        scale = x.shape[2] // y.shape[2]
        if self.softmax:
            return (self(y) * windows(x[:, :, None], scale)).sum(dim=-1).permute(0, 3, 4, 1, 2)
        features = F.pad(self.trunk(y)[..., 1:-1, 1:-1].permute(0, 2, 3, 1), (0, 1), value=1)  # (B, h, w, F + 1)
        taps = torch.cat([self.head.weight, self.head.bias[:, None]], dim=1).view(
            planes * count, 3, scale, 3, scale, -1
        )
        filters = taps.permute(0, 5, 2, 4, 1, 3).reshape(-1, scale**2, 3, 3)
        cells = F.pixel_unshuffle(x, scale).contiguous(memory_format=torch.channels_last)
        filtered = F.conv2d(cells, filters, groups=planes).permute(0, 2, 3, 1).unflatten(3, (planes * count, -1))
        return (filtered * features[..., None, :]).sum(dim=-1).permute(0, 3, 1, 2).unflatten(1, (planes, count))


def gaussian_kernels(domain: Domain, scale: int, sigma: float) -> Tensor:
    """(C, T): a Gaussian of `sigma` image pixels of the input, centred on each plane's phase."""
    deviation = sigma * scale / (2 if domain == "raw" else 1)
    offsets = np.arange(-scale, 2 * scale) - bayer.phases(domain, scale)[..., None]
    rows, columns = torch.tensor(np.exp(-0.5 * (offsets / deviation) ** 2)).float().unbind(1)
    kernels = (rows[:, :, None] * columns[:, None]).flatten(1)
    return kernels / kernels.sum(dim=1, keepdim=True)
