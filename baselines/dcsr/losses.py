"""DCSR's two losses, both of which forgive misalignment."""

from torch import Tensor
from torch.nn import functional as F

from baselines.degradation import gaussians

_BANDWIDTH = 0.5


def blurred_l1(a: Tensor, b: Tensor) -> Tensor:
    """Returns the L1 distance of two images (B, 3, H, W) after a 3x3 Gaussian that is nearly a box."""
    deviation = a.new_full((3,), 1.25)
    kernels = gaussians(3, deviation, deviation, 0 * deviation)[:, None]
    return F.conv2d(F.pad(a - b, [2] * 4, "reflect"), kernels, groups=3).abs().mean()


def contextual_loss(x: Tensor, y: Tensor) -> Tensor:
    """Returns CX(x, y): how badly each feature of y (B, C, H, W) finds a partner in x (B, C, h, w).

    Close partners weigh more, and the weights keep their gradient.
    """
    centre = y.mean(dim=(0, 2, 3), keepdim=True)
    x, y = (F.normalize(each - centre, dim=1).flatten(2) for each in (x, y))
    distance = 1 - x.mT @ y  # (B, hw, HW)
    relative = distance / (distance.amin(dim=2, keepdim=True) + 1e-5)
    affinity, partner = ((1 - relative) / _BANDWIDTH).softmax(dim=2).max(dim=1, keepdim=True)
    weight = ((1 - distance.gather(1, partner)) / _BANDWIDTH).exp()
    return -((weight * affinity).sum(dim=2) / weight.sum(dim=2) + 1e-5).log().mean()
