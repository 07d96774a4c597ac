"""SRMD (Zhang, Zuo and Zhang, CVPR 2018). Its degradation is a blur, then MATLAB's bicubic."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.common import start_enlarging, start_passing
from baselines.degradation import compose, gaussians, principal_axes
from baselines.vdsr import plain_stack

SIZE, CODE = 15, 15


def random_blurs(count: int, widest: float | None = None, generator: torch.Generator | None = None) -> Tensor:
    """Gaussians at any angle. As published, one variance is from 0.1 to 10.1, and the other from 0.1 to that.

    With `widest`, their deviations are instead from 0.2 to that, and half are isotropic.
    """
    first, second, angle, kind = torch.rand(4, count, generator=generator)
    if widest is None:
        return gaussians(SIZE, (0.1 + 10 * first).sqrt(), (0.1 + 10 * first * second).sqrt(), torch.pi * angle)
    second = torch.where(kind < 0.5, first, first * second)
    return gaussians(SIZE, 0.2 + (widest - 0.2) * first, 0.2 + (widest - 0.2) * second, torch.pi * angle)


def delta() -> Tensor:
    """No blur, which means plain bicubic."""
    return F.pad(torch.ones(1, 1, 1), [SIZE // 2] * 4)


def nearest_blur(kernel: Tensor, scale: int) -> Tensor:
    """The Gaussian blur (1, 15, 15) that, followed by bicubic, is nearest to a whole reducing kernel."""
    blurs = torch.cat([delta(), random_blurs(2000, scale, torch.Generator().manual_seed(0))]).to(kernel)
    whole = compose(blurs, scale)
    fitted = F.pad(kernel, [(whole.shape[-1] - len(kernel)) // 2] * 4)
    return blurs[(whole - fitted).square().sum(dim=(1, 2)).argmin()][None]


class Srmd(nn.Module):
    """RGB, its blur (B, 15, 15) and, unless noise-free, its noise level (B) to enlarged RGB."""

    projection: Tensor

    def __init__(self, scale: int, width: int, layers: int, noisy: bool, widest: float | None = None) -> None:
        super().__init__()
        self.scale, self.noisy = scale, noisy
        self.model = plain_stack([3 + CODE + noisy, *[width] * (layers - 1), 3 * scale**2])
        for layer in self.model[::2]:
            nn.init.orthogonal_(layer.get_parameter("weight"), gain=0.2)
            nn.init.zeros_(layer.get_parameter("bias"))
        self.register_buffer(
            "projection", principal_axes(random_blurs(1000, widest, torch.Generator().manual_seed(0)), CODE)
        )

    def forward(self, x: Tensor, blurs: Tensor, noise: Tensor) -> Tensor:
        code = blurs.mT.flatten(1) @ self.projection.T  # column by column, as MATLAB flattens
        facts = torch.cat([code, noise[:, None]], dim=1) if self.noisy else code
        maps = facts[..., None, None].expand(-1, -1, *x.shape[2:])
        return F.pixel_shuffle(self.model(torch.cat([x, maps], dim=1)), self.scale)

    def start_as_interpolator(self) -> None:
        nn.init.kaiming_uniform_(self.model[0].get_parameter("weight"), a=5**0.5)
        for layer in self.model[2::2]:
            nn.init.kaiming_normal_(layer.get_parameter("weight"))
        start_passing(*self.model[:-1:2])
        start_enlarging(self.model[-1], self.scale)
