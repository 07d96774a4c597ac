"""What RAW-to-sRGB (Zhang et al., ICCV 2021) adds in training: a colour mapping, and targets aligned by flow."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoomkit.nets.blocks import conv
from zoomkit.nets.losses.pixels import ssim_loss


def _coordinates(like: Tensor) -> Tensor:
    """(B, H, W, 2): each pixel's x and y, from -1 to 1."""
    return F.affine_grid(torch.eye(2, 3).to(like).expand(len(like), 2, 3), list(like.shape), align_corners=False)


class ColourMapping(nn.Module):
    """Gives the demosaiced input the target's colours. Being pointwise, it cannot move anything."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        half = width // 2
        convolutions = nn.Conv2d(8, half, 7, 2), nn.ReLU(), conv(half, half), nn.ReLU(), conv(half, half)
        self.guide = nn.Sequential(*convolutions, nn.AdaptiveAvgPool2d(1), conv(half, width, 1))
        self.head = nn.Sequential(conv(5, width, 1), nn.ReLU())
        middle = (layer for _ in range(3) for layer in (conv(width, width, 1), nn.ReLU()))
        self.tail = nn.Sequential(*middle, conv(width, 3, 1))

    def forward(self, demosaiced: Tensor, target: Tensor) -> Tensor:
        places = _coordinates(demosaiced).permute(0, 3, 1, 2)
        guide = self.guide(torch.cat([demosaiced, target, places], dim=1))
        return demosaiced + self.tail(self.head(torch.cat([demosaiced, places], dim=1)) * (1 + guide))


def official_gains(planes: Tensor, as_shot: Tensor, daylight: Tensor, matrix: Tensor) -> Tensor:
    """The gains (B, 4, 1, 1) that the released weights expect, since they have learned the daylight balance.

    Each is the mean of one colour of a linear rendering with the camera's balance, over its mean with LibRaw's
    daylight balance. Planes are (B, 4, h, w), both balances (B, 4, 1, 1), and the colour matrix (B, 3, 3).
    """

    def mean_colour(balance: Tensor) -> Tensor:
        red, first, second, blue = (planes * balance / balance.amin(dim=1, keepdim=True)).clamp(max=1).unbind(dim=1)
        camera = torch.stack([red, (first + second) / 2, blue], dim=1)
        return torch.einsum("bij,bjhw->bihw", matrix, camera).clamp(0, 1).mean(dim=(2, 3), keepdim=True) + 1e-9

    return (mean_colour(as_shot) / mean_colour(daylight))[:, [0, 1, 1, 2]]


def optical_flow(first: Tensor, second: Tensor) -> Tensor:
    """(B, 2, H, W) in pixels, x first. OpenCV's DIS stands in for the paper's PWC-Net."""
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    greys = ((255 * images.detach().mean(dim=1).clamp(0, 1)).round().byte().cpu().numpy() for images in (first, second))
    flows = [estimator.calc(a, b, np.zeros((*a.shape, 2), np.float32)) for a, b in zip(*greys, strict=True)]
    return torch.from_numpy(np.stack(flows)).permute(0, 3, 1, 2).to(first)


def warp(image: Tensor, flow: Tensor) -> tuple[Tensor, Tensor]:
    """The image pulled back along a flow of any size, and a mask (B, 1, H, W) of what came from inside it."""
    relative = 2 * flow / flow.new_tensor(flow.shape[:1:-1])[:, None, None]
    grid = _coordinates(image) + F.interpolate(relative, image.shape[2:], mode="bilinear").permute(0, 2, 3, 1)
    inside = (grid.abs() <= 1).all(dim=3)[:, None]
    return F.grid_sample(image, grid, padding_mode="border", align_corners=False), inside.to(image)


def ssim(a: Tensor, b: Tensor) -> Tensor:
    """Differentiable, with the usual Gaussian window, which sees zeros beyond the edge as the authors' does."""
    return 1 - ssim_loss(F.pad(a, [5] * 4), F.pad(b, [5] * 4))
