"""From an input to its coefficients c_x, in tiles, without any target."""

import math
from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Literal

import torch
from torch import Tensor

from zic import solver
from zic.generators import ImageGenerator, KernelGenerator, gaussian_kernels
from zic.solver import System
from zoomkit.settings import Domain
from zoomkit.tiling import Box

Solver = Literal["joint", "alternating", "global"]
_TILE = 256  # samples a side through the trunks
_PIECE = 128  # output samples a side through the heads, whose outputs are far larger
_BASIS, _EXTRA = slice(None, -1), slice(-1, None)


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


def kernel_picture(y: Tensor, kernels: KernelGenerator | None, c_k: Tensor, halo: int) -> Tensor:
    """The green kernels at 3x3 places from corner to corner, or the one global kernel, as an image (1, H, W)."""
    taps, (height, width) = c_k[None, 1], y.shape[2:]
    if kernels:
        places = [
            Box.at(1 + row * (height - 3) // 2, 1 + column * (width - 3) // 2, 1, 1)
            for row in range(3)
            for column in range(3)
        ]
        around = [(place, place.grown(halo, height, width)) for place in places]
        features = [kernels.trunk(y[outer.index])[place.within(outer).index] for place, outer in around]
        taps = c_k[1] @ kernels.basis(torch.cat(features))[:, 0, 0, 1]
    taps, across = taps / taps.sum(dim=1, keepdim=True), math.isqrt(len(taps))  # the solve fixes no scale or sign
    shown = (taps / taps.max()).nan_to_num().view(across, across, math.isqrt(taps.shape[1]), -1)
    return shown.transpose(1, 2).flatten(2).flatten(0, 1)[None]


def gather(
    y: Tensor, domain: Domain, images: ImageGenerator, kernels: KernelGenerator | None, halo: int, tile: int = _TILE
) -> System:
    """Sum the system of y (1, C, h, w) over every sample whose window lies inside the image.

    Both bases get one extra, last member: a fixed Gaussian for the colour alignment, and the bicubic
    enlargement that alternation starts from. Without a kernel generator the basis kernels are the
    single taps, so c_k is one free kernel for the whole plane.
    """
    return reduce(add, _pieces(y, domain, images, kernels, halo, tile))


def _pieces(
    y: Tensor, domain: Domain, images: ImageGenerator, kernels: KernelGenerator | None, halo: int, tile: int
) -> Iterator[System]:
    scale, (height, width) = images.scale, y.shape[2:]
    fixed = gaussian_kernels(domain, scale, sigma=0.6).to(y)[:, None]
    for core in Box(1, 1, height - 1, width - 1).split(tile):
        outer = core.grown(halo + 1, height, width)
        seen = y[outer.index]
        image_features, enlarged = images.trunk(seen), images.bicubic(seen)
        kernel_features = kernels.trunk(seen) if kernels else seen
        for piece in core.within(outer).split(_PIECE // scale):
            around = piece.grown(1, *outer.shape)
            bicubic = enlarged[around.times(scale).index]
            basis = torch.cat([images.basis(image_features[around.index], bicubic), bicubic[:, :, None]], dim=2)
            neighbourhoods = solver.windows(basis, scale)
            z = (
                solver.products(kernels.basis(kernel_features[piece.index]), neighbourhoods)
                if kernels
                else neighbourhoods.mT
            )
            z = torch.cat([z, torch.einsum("bhwcjt,cit->bhwcij", neighbourhoods, fixed)], dim=-2)
            yield System.of(z.flatten(0, 2), seen[piece.index].permute(0, 2, 3, 1).flatten(0, 2))
