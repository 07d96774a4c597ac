"""KernelGAN (Bell-Kligler, Shocher and Irani, NeurIPS 2019): the kernel under which an image resembles itself."""

from collections.abc import Iterator

import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from baselines.degradation import bicubic_kernel, gaussians, reduce
from zoomkit.nets.blocks import conv
from zoomkit.nets.resample import pad_mirrored

_SIZE, _CENTRE = 13, 6.5
_CROP, _REDUCED = 64, 26
_SHAVED = 10


class Generator(nn.Module):
    """Six linear convolutions. Together they are one kernel, and applying that is far cheaper than applying them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        shapes = zip((7, 5, 3, 1, 1, 1), (1, *[width] * 5), (*[width] * 5, 1), strict=True)
        self.layers = nn.ParameterList(
            nn.init.xavier_normal_(torch.empty(outputs, inputs, size, size), 0.1) for size, inputs, outputs in shapes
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
    critic = nn.Sequential(spectral_norm(nn.Conv2d(3, width, 7)), *middle, spectral_norm(conv(width, 1, 1)))
    for layer in critic:
        if isinstance(layer, nn.BatchNorm2d):
            nn.init.normal_(layer.weight, 1, 0.02)
        elif isinstance(layer, nn.Conv2d):
            nn.init.zeros_(layer.get_parameter("bias"))
    return critic.append(nn.Sigmoid())


@torch.enable_grad()
def estimate_kernel(image: Tensor, width: int, steps: int, lr: float, real: bool = False) -> Tensor:
    """The kernel (14, 14) that halves image (1, 3, H, W). Unless the image is `real`, its edges are not trusted."""
    if not real and min(image.shape[2:]) > 2 * _SHAVED:
        image = image[..., _SHAVED:-_SHAVED, _SHAVED:-_SHAVED]
    image = 2 * pad_mirrored(image, 0, max(_CROP - image.shape[2], 0), 0, max(_CROP - image.shape[3], 0)) - 1
    generator, critic = Generator(width).to(image.device), discriminator(width).to(image.device)
    optimisers = [torch.optim.Adam(each.parameters(), lr, (0.5, 0.999), fused=True) for each in (generator, critic)]
    schedules = [torch.optim.lr_scheduler.StepLR(each, max(steps // 4, 1), 0.1) for each in optimisers]
    bicubic = F.pad(bicubic_kernel(2), (3, 2, 3, 2)).to(image)
    pull, close = 5.0, 0  # toward bicubic; and for how many steps running it has been near
    crops = zip(_crops(image, _CROP, steps, 2), _crops(image, _REDUCED, steps, 1), strict=True)
    for step, (large, small) in enumerate(crops):
        kernel, large = generator(), large.clone()
        fake = _halve(large, kernel)
        # As in the authors' code, every colour is drawn toward the sum of the three colours' reductions.
        distance = (fake - _halve(large, bicubic).sum(dim=1, keepdim=True)).square().mean()
        loss = (1 - critic(fake)).mean() + pull * distance + _priors(kernel, released=pull < 5e-3)
        _descend(optimisers[0], loss)
        small += 2 * torch.randn_like(small) / 255  # As in the authors' code, this noise builds up in the image.
        noisy = fake.detach() + torch.randn_like(fake) / 255
        _descend(optimisers[1], ((1 - critic(small)).mean() + critic(noisy).mean()) / 2)
        for schedule in schedules:
            schedule.step()
        if close < 3:
            close = close + 1 if distance < 0.4 else 0
        elif step % max(steps // 15, 1) == 0:
            pull = max(pull / 100, 5e-6)
    return _tidy(generator().detach())


def for_scale(half: Tensor, scale: int) -> Tensor:
    """The kernel for a power of 2, from the one that halves. Each doubling's faint rim is cut off."""
    whole, rim = half, len(half) // 2
    for dilation in (2**power for power in range(1, scale.bit_length() - 1)):
        whole = F.conv_transpose2d(whole[None, None], half[None, None], dilation=dilation)[0, 0, rim:-rim, rim:-rim]
    return whole / whole.sum()


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()


def _halve(image: Tensor, kernel: Tensor) -> Tensor:
    return F.conv2d(image, kernel.expand(3, 1, -1, -1), stride=2, groups=3)


def _crops(image: Tensor, side: int, count: int, step: int) -> Iterator[Tensor]:
    """Views of the image, centred where it has strong edges once it is reduced by `step`."""
    edges = _edge_map(reduce(image, bicubic_kernel(step), step)[0].mean(dim=0).cpu())
    weights = torch.from_numpy(ndimage.uniform_filter(edges.double().numpy(), side // 2, mode="constant"))
    totals = (weights.clamp(min=0).flatten() + 1e-15).cumsum(dim=0)
    for index in torch.searchsorted(totals, torch.rand(count).double() * totals[-1]).tolist():
        centre = divmod(index, weights.shape[1])
        top, left = (
            min(max(step * at - side // 2, 0), length - side) // 2 * 2
            for at, length in zip(centre, image.shape[2:], strict=True)
        )
        yield image[..., top : top + side, left : left + side]


def _edge_map(grey: Tensor) -> Tensor:
    """The gradient's magnitude and the top 3% of each of its two parts, with equal shares, averaged over 5x5."""
    slopes = torch.stack(torch.gradient(grey)).abs()
    limits = slopes.flatten(1).kthvalue(max(int(0.97 * grey.numel()), 1)).values
    maps = torch.cat([slopes.norm(dim=0)[None], (slopes > limits[:, None, None]).float()])
    shares = maps / maps.sum(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    return F.avg_pool2d(shares.sum(dim=0, keepdim=True), 5, 1, 2)[0]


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
