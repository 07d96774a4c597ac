"""ZIC's inference: one solve for the whole image, then a local pass."""

from typing import cast

from torch import Tensor

from methods.interface import Findings, Input, Zoomer
from methods.zic.facts import Zic
from zic.generators import ImageGenerator, KernelGenerator
from zic.inference import estimate, gather, kernel_picture


class ZicZoomer(Zoomer[Zic]):
    @property
    def images(self) -> ImageGenerator:
        return cast(ImageGenerator, self.parts["images"].generator)

    def adapt(self, whole: Input) -> tuple[Tensor, Findings]:
        """c_x (C, d_x), and the kernels that went with it."""
        zic, y = self.method, whole.pixels * whole.gains
        if zic.d_x == 0:
            return y.new_ones(self.images.planes, 1), Findings()
        kernels = None if zic.solver == "global" else cast(KernelGenerator, self.parts["kernels"].generator)
        halo = zic.contract(self.scale, whole.domain).halo
        system = gather(y, whole.domain, self.images, kernels, halo)
        c_k, c_x = estimate(system, zic.solver, zic.iterations, zic.damping, zic.kernel_ridge, zic.shared_coefficients)
        return c_x, Findings(pictures={"kernels" if kernels else "kernel": kernel_picture(y, kernels, c_k, halo)})

    def findings(self, state: tuple[Tensor, Findings]) -> Findings:
        return state[1]

    def predict(self, tile: Input, state: tuple[Tensor, Findings]) -> Tensor:
        return self.images.compose(tile.pixels * tile.gains, state[0]) / tile.gains
