"""KernelGAN (Bell-Kligler, Shocher and Irani, NeurIPS 2019): the kernel under which an image resembles itself."""

from collections.abc import Iterator

import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from baselines.degradation import bicubic_kernel, gaussians
from zoomkit.nets.blocks import conv
from zoomkit.nets.resample import pad_mirrored

_SIZE, _CENTRE = 13, 6.5
_CROP, _REDUCED = 64, 26


class Generator(nn.Module):
    """Six linear convolutions. Together they are one kernel, and applying that is far cheaper than applying them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        shapes = zip((7, 5, 3, 1, 1, 1), (1, *[width] * 5), (*[width] * 5, 1), strict=True)
        self.layers = nn.ParameterList(
            nn.init.xavier_normal_(torch.empty(outputs, inputs, size, size), 0.1 ** (1 / 6))
            for size, inputs, outputs in shapes
        )

    def forward(self) -> Tensor:
        response = self.layers[0].transpose(0, 1)
        for weight in self.layers[1:]:
            response = F.conv_transpose2d(response, weight.transpose(0, 1))
        return response[0, 0]


def discriminator(width: int) -> nn.Sequential:
    middle = [
        layer for _ in range(5) for layer in (spectral_norm(conv(width, width, 1)), nn.BatchNorm2d(width), nn.ReLU())
    ]
    return nn.Sequential(spectral_norm(nn.Conv2d(3, width, 7)), *middle, spectral_norm(conv(width, 1, 1)), nn.Sigmoid())


@torch.enable_grad()
def estimate_kernel(image: Tensor, scale: int, width: int, steps: int, lr: float) -> Tensor:
    """The reducing kernel of image (1, 3, H, W), for a scale that is a power of 2."""
    image = 2 * pad_mirrored(image, 0, max(_CROP - image.shape[2], 0), 0, max(_CROP - image.shape[3], 0)) - 1
    generator, critic = Generator(width).to(image.device), discriminator(width).to(image.device)
    optimisers = [torch.optim.Adam(each.parameters(), lr, betas=(0.5, 0.999)) for each in (generator, critic)]
    schedules = [torch.optim.lr_scheduler.StepLR(each, max(steps // 4, 1), 0.1) for each in optimisers]
    bicubic = F.pad(bicubic_kernel(2), (3, 2, 3, 2)).to(image)
    pull, close = 5.0, 0  # toward bicubic; and for how many steps running it has been near
    crops = zip(_crops(image, _CROP, steps), _crops(image, _REDUCED, steps), strict=True)
    for step, (large, real) in enumerate(crops):
        kernel = generator()
        fake = _halve(large, kernel)
        distance = F.mse_loss(fake, _halve(large, bicubic))
        loss = (1 - critic(fake)).mean() + pull * distance + _priors(kernel, released=pull < 5e-3)
        _descend(optimisers[0], loss)
        noisy = fake.detach() + torch.randn_like(fake) / 255
        _descend(optimisers[1], ((1 - critic(real + torch.randn_like(real) / 255)).mean() + critic(noisy).mean()) / 2)
        for schedule in schedules:
            schedule.step()
        if close < 3:
            close = close + 1 if distance < 0.4 else 0
        elif step % max(steps // 15, 1) == 0:
            pull = max(pull / 100, 5e-6)
    half = whole = _tidy(generator().detach())
    for dilation in (2**power for power in range(1, scale.bit_length() - 1)):
        whole = F.conv_transpose2d(whole[None, None], half[None, None], dilation=dilation)[0, 0]
    return whole


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()


def _halve(image: Tensor, kernel: Tensor) -> Tensor:
    return F.conv2d(image, kernel.expand(3, 1, -1, -1), stride=2, groups=3)


def _crops(image: Tensor, side: int, count: int) -> Iterator[Tensor]:
    """Drawn by the strength of their gradients."""
    strength = torch.stack(torch.gradient(image[0].mean(dim=0))).norm(dim=0)
    weights = F.avg_pool2d(F.avg_pool2d(strength[None], (side, 1), (2, 1)), (1, side), (1, 2))[0].cpu() + 1e-9
    totals = weights.flatten().double().cumsum(dim=0)
    for index in torch.searchsorted(totals, torch.rand(count).double() * totals[-1]).tolist():
        top, left = (2 * each for each in divmod(index, weights.shape[1]))
        yield image[..., top : top + side, left : left + side]


def _priors(kernel: Tensor, released: bool) -> Tensor:
    """Sum to 1 and fade at the edges; once free of bicubic, be sparse and centred too."""
    wide = gaussians(_SIZE, *torch.tensor([[13.0], [13.0], [0.0]], device=kernel.device))[0]
    edges = 30 * (1 - wide / wide.max())
    edges[2:-2, 2:-2] = 0
    loss = 0.5 * (1 - kernel.sum()).abs() + 0.5 * (kernel * edges).abs().mean()
    if released:
        loss = loss + 5 * (kernel.abs() + 1e-12).pow(0.2).mean() + (_centre(kernel) - _CENTRE).square().mean()
    return loss


def _centre(kernel: Tensor) -> Tensor:
    return torch.stack([kernel.sum(dim=1), kernel.sum(dim=0)]) @ torch.arange(len(kernel)).to(kernel) / kernel.sum()


def _tidy(kernel: Tensor) -> Tensor:
    """Drop the faint taps, and centre the rest on a 14x14 grid."""
    kept = F.pad((kernel - 0.75 * kernel.flatten().topk(41).values[-1]).clamp(min=0), (0, 1, 0, 1))
    if not kept.sum() > 0:
        raise ArithmeticError("KernelGAN found no kernel")
    centred = torch.tensor(ndimage.shift(kept.cpu().numpy(), (_CENTRE - _centre(kept)).tolist(), mode="grid-constant"))
    return (centred / centred.sum()).to(kernel)
