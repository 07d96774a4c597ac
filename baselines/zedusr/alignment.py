"""Degradation-invariant alignment: one view is warped onto the other, and must keep its own blur."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.zedusr.networks import FlowNet, frequency_critic, spatial_critic
from baselines.zedusr.settings import Alignment
from zoomkit.imaging.alignment.confidence import dense_flow
from zoomkit.nets.losses.adversarial import GanLoss
from zoomkit.nets.losses.pixels import charbonnier
from zoomkit.nets.resample import sample_at
from zoomkit.nets.vgg import VggFeatures
from zoomkit.tiling import Box

_FREQUENCY_FROM = 0.6  # of the steps
_GAN = GanLoss("plain")


def soft_l1_loss(a: Tensor, b: Tensor) -> Tensor:
    """The mean of a Charbonnier penalty whose knee is far wider than that of the usual `charbonnier`."""
    return charbonnier(a, b, eps=1e-3).mean()


def log_spectrum(image: Tensor) -> Tensor:
    return (torch.fft.fftshift(torch.fft.fft2(image), dim=(-2, -1)).abs() + 1e-8).log()


def adam(parameters: Iterable[nn.Parameter], lr: float) -> torch.optim.Adam:
    return torch.optim.Adam(parameters, lr, (0.9, 0.99), fused=True)


def dis_flow(moving: Tensor, fixed: Tensor) -> Tensor:
    greys = zip(*(images.mean(dim=1).cpu().numpy() for images in (fixed, moving)), strict=True)
    return torch.stack([torch.tensor(dense_flow(*pair)) for pair in greys]).permute(0, 3, 1, 2).to(moving)


@torch.enable_grad()
def learn_flow(
    moving: Tensor, fixed: Tensor, settings: Alignment, progress: Callable[[int, int], None]
) -> tuple[Tensor, Tensor | None]:
    """The last flow that warps `moving` (B, 3, h, w) onto `fixed`, and how like `moving` each place then looks."""
    network = FlowNet(settings.width, settings.warm_start).to(moving.device).to(memory_format=torch.channels_last)
    keeper = _Keeper(settings, moving.device)
    optimiser = adam(network.parameters(), settings.lr)
    for step in range(settings.steps):
        done = step / settings.steps
        optimiser.param_groups[0]["lr"] = settings.lr / (2 if done >= 0.5 else 1)
        flow = network(moving, fixed)
        warped = sample_at(moving, flow)
        loss = soft_l1_loss(warped, fixed) + _coarse_loss(moving, fixed, flow, settings.levels * (1 - 1.5 * done))
        box = _random_box(moving, settings.judged_side).index
        loss = loss + keeper(warped[box], moving[box], fixed[box], done)
        optimiser.zero_grad()
        loss.backward(inputs=list(network.parameters()))
        optimiser.step()
        progress(step + 1, settings.steps)
    with torch.no_grad():
        flow = network(moving, fixed)
        return flow, keeper.spatial(sample_at(moving, flow)).sigmoid() if settings.spatial else None


def _coarse_loss(moving: Tensor, fixed: Tensor, flow: Tensor, levels: float) -> Tensor | float:
    """The photometric loss on halved images too, where a shift of many pixels still has a gradient."""
    total: Tensor | float = 0
    for level in range(max(int(levels + 0.999), 0)):
        moving, fixed, flow = F.avg_pool2d(moving, 2), F.avg_pool2d(fixed, 2), F.avg_pool2d(flow, 2) / 2
        total = total + min(levels - level, 1) * soft_l1_loss(sample_at(moving, flow), fixed)
    return total


def _random_box(image: Tensor, side: int | None) -> Box:
    height, width = image.shape[2:]
    rows, columns = min(side or height, height), min(side or width, width)
    return Box.at(int(torch.randint(height - rows + 1, ())), int(torch.randint(width - columns + 1, ())), rows, columns)


class _Keeper(nn.Module):
    """The three losses that keep the warped view like the unwarped one. A call first steps the discriminators."""

    def __init__(self, settings: Alignment, device: torch.device) -> None:
        super().__init__()
        self.settings = settings
        self.spatial, self.frequency = spatial_critic(settings.critic_width), frequency_critic(settings.critic_width)
        self.features = VggFeatures("vgg16", ["relu2_2"], normalise=False) if settings.contrastive else None
        self.to(device).to(memory_format=torch.channels_last)
        self.optimisers = {each: adam(each.parameters(), settings.critic_lr) for each in (self.spatial, self.frequency)}

    def forward(self, warped: Tensor, original: Tensor, other: Tensor, done: float) -> Tensor | float:
        settings = self.settings
        loss: Tensor | float = 0
        if settings.spatial:
            # Relativistic, cell by cell. Its two terms are equal, since B(-x, 0) = B(x, 1).
            self._descend(self.spatial, _GAN.of_generator(self.spatial(original) - self.spatial(warped.detach())), done)
            with torch.no_grad():
                real = self.spatial(original)
            loss += settings.spatial * _GAN.of_generator(self.spatial(warped) - real)
        if settings.frequency and done >= _FREQUENCY_FROM:
            real, fake = log_spectrum(original), log_spectrum(warped)
            told_apart = _GAN.of_critic(real=self.frequency(real), fake=self.frequency(fake.detach()))
            self._descend(self.frequency, told_apart / 2, done)
            loss += settings.frequency * _GAN.of_generator(self.frequency(fake))
        if self.features:
            anchor, positive, negative = (F.max_pool2d(self.features(x)[0], 2) for x in (warped, original, other))
            loss += settings.contrastive * F.mse_loss(anchor, positive) / (F.mse_loss(anchor, negative) + 1e-8)
        return loss

    def _descend(self, critic: nn.Sequential, loss: Tensor, done: float) -> None:
        optimiser = self.optimisers[critic]
        optimiser.param_groups[0]["lr"] = self.settings.critic_lr / (2 if done >= 0.5 else 1)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
