"""From an input to its coefficients c_x, in tiles, without any target."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from zic import solver
from zic.generators import ImageGenerator, KernelGenerator, gaussian_kernels
from zic.solver import System
from zoomkit.imaging.phases import RawGeometry
from zoomkit.settings import Domain
from zoomkit.tiling import Box

Solver = Literal["joint", "alternating", "global"]
_FIXED_SIGMA = 0.6  # In image pixels of the input.
_TILE = 384  # samples a side through the trunks
_PIECE = 192  # output samples a side through the heads, whose outputs are far larger
_BASIS, _EXTRA = slice(None, -1), slice(-1, None)


@dataclass(frozen=True)
class Gathered:
    system: System
    features: Tensor | None  # the image trunk's, if one tile was the whole image; they spare the second pass
    kernels: Tensor | None  # (9, d_k, T): the green basis kernels at 3x3 places from corner to corner


def estimate(
    system: System, kind: Solver, iterations: int, damping: float, kernel_ridge: float, shared: bool
) -> tuple[Tensor, Tensor]:
    """c_k (C, d_k) and c_x (C, d_x) from the system that `gather` built."""
    solved = system.pooled() if shared and kind != "global" else system
    bases, on_bicubic = solved.select(_BASIS, _BASIS), solved.select(_BASIS, _EXTRA)
    one = torch.ones_like(solved.energy)[:, None]
    if kind == "global":
        start = solver.solve_kernel(on_bicubic, one, kernel_ridge)
        c_x = solver.solve_global(bases, start, iterations, damping, kernel_ridge, shared)
        c_k = solver.solve_kernel(bases, c_x, kernel_ridge)
    elif bases.moment.shape[1] == 1:
        c_k, c_x = one, solver.solve_image(bases, one, damping)
    elif kind == "joint":
        c_k, c_x = solver.solve_jointly(bases, iterations, damping)
    else:
        c_k, c_x = solver.solve_alternately(bases, solver.solve_kernel(on_bicubic, one, damping), iterations, damping)
    c_k, c_x = (c.expand(len(system.energy), -1) for c in (c_k, c_x))
    return c_k.float(), solver.align_colour(system.select(_EXTRA, _BASIS), c_x).float()


def kernel_picture(gathered: Gathered, c_k: Tensor) -> Tensor:
    """The solved green kernels, or the one global kernel, as an image (1, H, W)."""
    taps = c_k[None, 1] if gathered.kernels is None else c_k[1] @ gathered.kernels
    taps, across = taps / taps.sum(dim=1, keepdim=True), math.isqrt(len(taps))  # the solve fixes no scale or sign
    shown = (taps / taps.max()).nan_to_num().view(across, across, math.isqrt(taps.shape[1]), -1)
    return shown.transpose(1, 2).flatten(2).flatten(0, 1)[None]


def gather(
    y: Tensor,
    domain: Domain,
    images: ImageGenerator,
    kernels: KernelGenerator | None,
    halo: int,
    tile: int = _TILE,
    progress: Callable[[int, int], None] = lambda done, total: None,
    geometry: RawGeometry = "bayer",
) -> Gathered:
    """Sum the system of y (1, C, h, w) over every sample whose window lies inside the image.

    Both bases get one extra, last member: a fixed Gaussian for the colour alignment, and the bicubic
    enlargement that alternation starts from. Without a kernel generator the basis kernels are the
    single taps, so c_k is one free kernel for the whole plane.
    """
    scale, (height, width) = images.scale, y.shape[2:]
    fixed = _fixed_kernels(domain, geometry, scale).to(y)[:, None]
    places = [(1 + row * (height - 3) // 2, 1 + column * (width - 3) // 2) for row in range(3) for column in range(3)]
    cores, sampled = list(Box(1, 1, height - 1, width - 1).split(tile)), {}
    system: System | None = None
    for count, core in enumerate(cores, start=1):
        outer = core.grown(halo + 1, height, width)
        seen = y[outer.index]
        features, enlarged = images.trunk(seen), images.bicubic(seen)
        kernel_features = kernels.trunk(seen) if kernels else seen
        for piece in core.within(outer).split(_PIECE // scale):
            around = piece.grown(1, *outer.shape)
            bicubic = enlarged[around.times(scale).index]
            basis = torch.cat([images.basis(features[around.index], bicubic), bicubic[:, :, None]], dim=2)
            local = kernels.basis(kernel_features[piece.index]) if kernels else None
            part = _system(solver.windows(basis, scale), local, fixed, seen[piece.index])
            system = system + part if system else part
        for row, column in places:
            if core.top <= row < core.bottom and core.left <= column < core.right:
                sampled[row, column] = kernel_features[Box.at(row, column, 1, 1).within(outer).index].clone()
        progress(count, len(cores))
    shown = kernels.basis(torch.cat([sampled[place] for place in places]))[:, 0, 0, 1] if kernels else None
    assert system is not None
    return Gathered(system, features if len(cores) == 1 else None, shown)


def _fixed_kernels(domain: Domain, geometry: RawGeometry, scale: int) -> Tensor:
    if domain == "raw" and geometry == "planes":  # Each is centred as an RGB plane is, on samples twice as far apart.
        return gaussian_kernels("rgb", scale, _FIXED_SIGMA / 2)[:1].repeat(4, 1)
    return gaussian_kernels(domain, scale, _FIXED_SIGMA)


def _system(neighbourhoods: Tensor, kernels: Tensor | None, fixed: Tensor, y: Tensor) -> System:
    fixed = fixed.expand(*neighbourhoods.shape[:3], -1, -1, -1)
    if kernels is None:
        z = torch.cat([neighbourhoods.mT, solver.products(fixed, neighbourhoods)], dim=-2)
    else:
        z = solver.products(torch.cat([kernels, fixed], dim=-2), neighbourhoods)
    return System.of(z.flatten(0, 2), y.permute(0, 2, 3, 1).flatten(0, 2))
