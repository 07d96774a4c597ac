"""ZIC's inference: one solve for the whole image, then a local pass."""

from typing import cast

from torch import Tensor

from methods.interface import Input, Zoomer
from methods.zic.facts import Zic
from zic.generators import ImageGenerator, KernelGenerator
from zic.inference import estimate, gather


class ZicZoomer(Zoomer[Zic]):
    @property
    def images(self) -> ImageGenerator:
        return cast(ImageGenerator, self.parts["images"].generator)

    def adapt(self, whole: Input) -> Tensor:
        """c_x (C, d_x)."""
        zic = self.method
        if zic.d_x == 0:
            return whole.pixels.new_ones(self.images.planes, 1)
        kernels = None if zic.solver == "global" else cast(KernelGenerator, self.parts["kernels"].generator)
        halo = zic.contract(self.scale, whole.domain).halo
        system = gather(whole.pixels * whole.gains, whole.domain, self.images, kernels, halo)
        return estimate(system, zic.solver, zic.iterations, zic.damping, zic.kernel_ridge, zic.shared_coefficients)

    def predict(self, tile: Input, state: Tensor) -> Tensor:
        return self.images.compose(tile.pixels * tile.gains, state) / tile.gains
