import time

from torch import Tensor

from baselines.kernelgan import estimate_kernel
from baselines.zssr import Zssr as Network
from methods.interface import Findings, Input, Zoomer
from methods.zssr.facts import KernelGan, Zssr


class ZssrZoomer(Zoomer[Zssr]):
    def adapt(self, whole: Input) -> tuple[Network, Findings]:
        zssr, kernel, started = self.method, None, time.perf_counter()
        if isinstance(zssr, KernelGan):
            kernel = estimate_kernel(whole.pixels, self.scale, **zssr.search.model_dump())
        estimated = time.perf_counter()
        network = Network(self.scale, zssr.width, zssr.layers, kernel, zssr.real).to(whole.pixels.device)
        network.fit(whole.pixels, zssr.steps, zssr.crop, zssr.lr)
        seconds = {} if kernel is None else {"Kernel": estimated - started}
        pictures = {} if kernel is None else {"kernel": kernel[None] / kernel.max()}
        return network, Findings(seconds | {"Training": time.perf_counter() - estimated}, pictures)

    def findings(self, state: tuple[Network, Findings]) -> Findings:
        return state[1]

    def predict(self, tile: Input, state: tuple[Network, Findings]) -> Tensor:
        return state[0].zoom(tile.pixels)
