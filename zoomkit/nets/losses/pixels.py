"""Losses that need no network."""

import torch
from torch import Tensor
from torch.nn import functional as F

_WINDOW, _DEVIATION = 11, 1.5


def charbonnier(a: Tensor, b: Tensor, eps: float = 1e-6) -> Tensor:
    """Returns the penalty of each sample."""
    return ((a - b).square() + eps).sqrt()


def fft_loss(error: Tensor) -> Tensor:
    """Returns the mean magnitude of the real and imaginary parts of the error's spectrum, which is not normalised."""
    return torch.view_as_real(torch.fft.rfft2(error)).abs().mean()


def ssim_loss(a: Tensor, b: Tensor) -> Tensor:
    """Returns 1 - SSIM (Wang et al., 2004, Eq. 13), over all channels and all windows that lie inside the image."""
    taps = (-((torch.arange(_WINDOW, device=a.device) - _WINDOW // 2) ** 2) / (2 * _DEVIATION**2)).softmax(0)

    def mean(image: Tensor) -> Tensor:
        channels = image.shape[1]
        across = taps.to(image.dtype).repeat(channels, 1, 1, 1)
        return F.conv2d(F.conv2d(image, across, groups=channels), across.mT, groups=channels)

    mean_a, mean_b = mean(a), mean(b)
    product, squares = mean_a * mean_b, mean_a.square() + mean_b.square()
    luminance = (2 * product + 0.01**2) / (squares + 0.01**2)
    structure = (2 * (mean(a * b) - product) + 0.03**2) / (mean(a.square() + b.square()) - squares + 0.03**2)
    return 1 - (luminance * structure).mean()
