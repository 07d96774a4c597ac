"""ZIC's inference: one solve for the whole image, then a local pass."""

from dataclasses import dataclass
from functools import partial
from typing import cast

from torch import Tensor

from methods.interface import Findings, Input, Zoomer
from methods.zic.facts import Zic
from zic.generators import ImageGenerator, KernelGenerator
from zic.inference import estimate, gather, kernel_picture


@dataclass(frozen=True)
class Solved:
    c_x: Tensor  # (C, d_x)
    features: Tensor | None = None  # of the whole input, if it is small
    kernels: Tensor | None = None  # as a picture


class ZicZoomer(Zoomer[Zic]):
    @property
    def images(self) -> ImageGenerator:
        return cast(ImageGenerator, self.parts["images"].generator)

    def adapt(self, whole: Input) -> Solved:
        zic = self.method
        if zic.d_x == 0:
            return Solved(whole.pixels.new_ones(self.images.planes, 1))
        kernels = None if zic.solver == "global" else cast(KernelGenerator, self.parts["kernels"].generator)
        y, halo = whole.pixels * whole.gains, zic.contract(self.scale, whole.domain).halo or 0
        progress = partial(self.progress, "solve")
        found = gather(y, whole.domain, self.images, kernels, halo, progress=progress, geometry=zic.raw_geometry)
        c_k, c_x = estimate(
            found.system, zic.solver, zic.iterations, zic.damping, zic.kernel_ridge, zic.shared_coefficients
        )
        return Solved(c_x, found.features, kernel_picture(found, c_k))

    def findings(self, state: Solved) -> Findings:
        if state.kernels is None:
            return Findings()
        where = (
            "One kernel for the whole input"
            if self.method.solver == "global"
            else "At evenly spaced places of the input"
        )
        return Findings(
            pictures={"kernels": state.kernels},
            notes={"kernels": f"{where}, in green."},
            output_pixels={"kernels": 2 if self.method.domain == "raw" else 1},
        )

    def predict(self, tile: Input, state: Solved) -> Tensor:
        whole = state.features is not None and state.features.shape[2:] == tile.pixels.shape[2:]
        return self.images.compose(tile.pixels * tile.gains, state.c_x, state.features if whole else None) / tile.gains
