"""ZSSR (Shocher, Cohen and Irani, CVPR 2018): a small network trained on the one image that it enlarges."""

import math

import torch
from scipy.stats import linregress
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.degradation import bicubic_kernel, reduce
from baselines.vdsr import plain_stack
from zoomkit.nets.resample import Bicubic
from zoomkit.tiling import Box

_CHECKED_SIDE = 512  # of the middle of the image, on which progress is judged


class Zssr(nn.Module):
    """With no kernel it assumes bicubic, and then also uses turned views and an ensemble.

    For a `real` image, which is noisy, it trains with noise and does not back-project.
    """

    def __init__(self, scale: int, width: int, layers: int, kernel: Tensor | None, real: bool = False) -> None:
        super().__init__()
        self.scale, self.ideal, self.real = scale, kernel is None, real
        self.kernel = bicubic_kernel(scale) if kernel is None else kernel
        self.enlarge = Bicubic("rgb", scale)
        self.body = plain_stack([3, *[width] * (layers - 1), 3], bias=False)
        for weight in self.body.parameters():
            nn.init.normal_(weight, std=math.sqrt(0.1 / weight[0].numel()))

    def forward(self, low: Tensor) -> Tensor:
        enlarged = self.enlarge(low)
        return enlarged + self.body(enlarged.contiguous(memory_format=torch.channels_last))

    @torch.enable_grad()
    def fit(self, image: Tensor, steps: int, crop: int, lr: float) -> None:
        """Learn to undo the kernel on image (1, 3, H, W). The rate falls tenfold whenever progress stalls."""
        optimiser = torch.optim.Adam(self.parameters(), lr)
        side = min(crop, *image.shape[2:]) // self.scale * self.scale
        checked = self._middle(image)
        errors, last_drop = [], 0
        for step in range(1, steps + 1):
            target = self._random_view(image, side)
            optimiser.zero_grad()
            low = reduce(target, self.kernel, self.scale)
            F.l1_loss(self(low + 0.0125 * torch.randn_like(low) if self.real else low), target).backward()
            optimiser.step()
            if step % 50 == 0:
                with torch.no_grad():
                    errors.append(F.mse_loss(self(reduce(checked, self.kernel, self.scale)), checked).item())
            if step % 60 == 0 and step - last_drop > 256:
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
        """5% are plain crops, 45% are flipped or turned, and the rest are also shrunk, rotated and sheared."""
        kind, flip, turns, angle, shrink, y, x = torch.rand(7).tolist()
        height, width = image.shape[2:]
        if kind < 0.5:
            view = image[Box.at(int(y * (height - side + 1)), int(x * (width - side + 1)), side, side).index]
        else:
            angle = 2 * math.pi * angle * self.ideal
            rotation = torch.tensor([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
            linear = rotation @ (torch.eye(2) + 0.1 * torch.randn(2, 2) * (1 - torch.eye(2))) / (0.5 + shrink / 2)
            extent = side / torch.tensor([[width], [height]])
            centre = (2 * torch.tensor([[x], [y]]) - 1) * (1 - extent)
            grid = F.affine_grid(torch.cat([linear * extent, centre], dim=1)[None], [1, 3, side, side], False)
            view = F.grid_sample(image, grid.to(image), "bicubic", "reflection", False).clamp(0, 1)
        if kind < 0.05:
            return view
        view = view.flip(3) if flip < 0.5 else view
        return view.rot90(int(4 * turns), (2, 3)) if self.ideal else view

    def zoom(self, low: Tensor) -> Tensor:
        if not self.ideal:
            return self._back_project(self(low), low, 2)
        outputs = []
        for flips in ((), (3,)):
            for turns in range(4):
                view = low.flip(flips).rot90(turns, (2, 3))
                outputs.append(self._back_project(self(view), view, 10).rot90(-turns, (2, 3)).flip(flips))
        return self._back_project(torch.stack(outputs).sort(dim=0).values[3:5].mean(dim=0), low, 10)

    def _back_project(self, high: Tensor, low: Tensor, rounds: int) -> Tensor:
        for _ in range(0 if self.real else rounds):
            high = (high + self.enlarge(low - reduce(high, self.kernel, self.scale))).clamp(0, 1)
        return high
