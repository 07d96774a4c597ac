"""ZSSR (Shocher, Cohen and Irani, CVPR 2018): a small network trained on the one image that it enlarges."""

import math
from collections.abc import Sequence

import torch
from scipy.stats import linregress
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.common import luma
from baselines.degradation import bicubic_kernel, reduce
from baselines.vdsr import plain_stack
from zoomkit.nets.resample import Bicubic
from zoomkit.tiling import Box

_CHECKED_SIDE = 512  # of the middle of the image, on which progress is judged


class Zssr(nn.Module):
    """With no kernel it assumes bicubic. With one it is KernelGAN's variant: plain crops, weighted by their edges.

    For a `real` image, which is noisy, it trains with noise and mild augmentation, and does not back-project.
    """

    def __init__(self, scale: int, width: int, layers: int, kernel: Tensor | None, real: bool = False) -> None:
        super().__init__()
        self.real = real
        self.body = plain_stack([3, *[width] * (layers - 1), 3], bias=False)
        for weight in self.body.parameters():
            nn.init.normal_(weight, std=math.sqrt(0.1 / weight[0].numel()))
        self.set_scale(scale, kernel)

    def set_scale(self, scale: int, kernel: Tensor | None) -> None:
        """The layers work on the enlarged image, so the same ones can go on to another scale."""
        self.scale, self.ideal = scale, kernel is None
        self.kernel = bicubic_kernel(scale) if kernel is None else kernel
        self.enlarge = Bicubic("rgb", scale).to(next(self.parameters()).device)

    def forward(self, low: Tensor) -> Tensor:
        enlarged = self.enlarge(low)
        return enlarged + self.body(enlarged.contiguous(memory_format=torch.channels_last))

    @torch.enable_grad()
    def fit(self, images: Sequence[Tensor], steps: int, crop: int, lr: float) -> None:
        """Learn to undo the kernel on images (1, 3, H, W), of which the input is first and smallest.

        The rate falls tenfold whenever progress on the input stalls.
        """
        optimiser = torch.optim.Adam(self.parameters(), lr, fused=True)
        side = min(crop, *images[0].shape[2:]) // self.scale * self.scale
        checked = self._middle(images[0])
        weighted = [] if self.ideal else [torch.cat([image, edge_weights(image)], dim=1) for image in images]
        errors, last_drop = [], 0
        for step in range(1, steps + 1):
            if self.ideal:
                target, weight = self._random_view(images[step % len(images)], side), images[0].new_ones(())
            else:
                target, weight = _random_crop(weighted[step % len(images)], side).split(3, dim=1)
            optimiser.zero_grad()
            low = reduce(target, self.kernel, self.scale)
            if self.real:
                low = low + 0.0125 * torch.randn_like(low)
            (weight * (self(low.clamp(0, 1)) - target).abs()).mean().backward()
            optimiser.step()
            # The rule first looks at step 300, so a shorter training needs no errors.
            if step % 50 == 0 and steps > 300:
                with torch.no_grad():
                    errors.append(F.mse_loss(self(reduce(checked, self.kernel, self.scale)), checked).item())
            if step % 60 == 0 and step - last_drop > 256 and step < steps:
                line = linregress(range(5), errors[-5:])
                if -1.5 * line.slope < line.stderr:
                    lr, last_drop = lr / 10, step
                    optimiser.param_groups[0]["lr"] = lr
            if lr < 9e-6:
                break

    def _middle(self, image: Tensor) -> Tensor:
        height, width = (min(side, _CHECKED_SIDE) // self.scale * self.scale for side in image.shape[2:])
        return image[Box(0, 0, *image.shape[2:]).middle(height, width).index]

    def _random_view(self, image: Tensor, side: int) -> Tensor:
        """5% are plain crops, 45% are flipped or turned, and the rest are also shrunk, stretched, rotated and sheared.

        A real image is only shrunk, and no further than to 0.75.
        """
        kind, flip, turns, angle, shrink, y, x = torch.rand(7).tolist()
        if kind < 0.5:
            view = _random_crop(image, side)
        else:
            if self.real:
                linear = torch.eye(2) / (0.75 + shrink / 4)
            else:
                cos, sin = math.cos(2 * math.pi * angle), math.sin(2 * math.pi * angle)
                shear = torch.eye(2) + 0.1 * torch.randn(2, 2) * (1 - torch.eye(2))
                scales = 0.5 + shrink / 2 + 0.25 * torch.randn(()) * torch.tensor([0.5, -0.5])
                linear = torch.tensor([[cos, -sin], [sin, cos]]) @ shear / scales.clamp(min=0.1)[:, None]
            extent = side / torch.tensor([[image.shape[3]], [image.shape[2]]])
            centre = (2 * torch.tensor([[x], [y]]) - 1) * (1 - extent)
            grid = F.affine_grid(torch.cat([linear * extent, centre], dim=1)[None], [1, 3, side, side], False)
            view = F.grid_sample(image, grid.to(image), "bicubic", "reflection", False).clamp(0, 1)
        if kind < 0.05 or self.real:
            return view
        return (view.flip(3) if flip < 0.5 else view).rot90(int(4 * turns), (2, 3))

    def zoom(self, low: Tensor) -> Tensor:
        if self.real:
            return self(low).clamp(0, 1)
        if not self.ideal:
            return self._back_project(self(low), low, 4)
        outputs = []
        for flips in ((), (3,)):
            for turns in range(4):
                view = low.flip(flips).rot90(turns, (2, 3))
                outputs.append(self._back_project(self(view), view, 10).rot90(-turns, (2, 3)).flip(flips))
        return self._back_project(torch.stack(outputs).sort(dim=0).values[3:5].mean(dim=0), low, 10)

    def _back_project(self, high: Tensor, low: Tensor, rounds: int) -> Tensor:
        for _ in range(rounds):
            high = (high + self.enlarge(low - reduce(high, self.kernel, self.scale))).clamp(0, 1)
        return high


def edge_weights(image: Tensor) -> Tensor:
    """(1, 1, H, W) with a mean of 1: the grey gradient's magnitude over 5x5, and zero within 3 pixels of the edge."""
    magnitude = torch.stack(torch.gradient(luma(image)[0, 0])).norm(dim=0)
    weights = F.pad(F.avg_pool2d(magnitude[None, None], 5, 1, 2)[..., 3:-3, 3:-3], [3] * 4)
    return weights / weights.mean().clamp(min=1e-12)


def _random_crop(image: Tensor, side: int) -> Tensor:
    top, left = (int(torch.randint(length - side + 1, ())) for length in image.shape[2:])
    return image[Box.at(top, left, side, side).index]
