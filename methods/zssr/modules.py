import time

from torch import Tensor

from baselines.kernelgan import estimate_kernel, for_scale
from baselines.zssr import Zssr as Network
from methods.interface import Findings, Input, Zoomer
from methods.zssr.facts import KernelGan, Zssr


class ZssrZoomer(Zoomer[Zssr]):
    def adapt(self, whole: Input) -> tuple[Network, Findings]:
        zssr, image, started = self.method, whole.pixels, time.perf_counter()
        if not isinstance(zssr, KernelGan):
            network = Network(self.scale, zssr.width, zssr.layers, None, zssr.real).to(image.device)
            network.fit([image], zssr.steps, zssr.crop, zssr.lr)
            return network, Findings({"Training": time.perf_counter() - started})
        half = estimate_kernel(image, real=zssr.real, **zssr.search.model_dump())
        estimated = time.perf_counter()
        network, images = Network(2, zssr.width, zssr.layers, half, zssr.real).to(image.device), [image]
        for scale in (each for each in (2, 4, 8) if each <= self.scale):
            network.set_scale(scale, for_scale(half, scale))
            network.fit(images, zssr.steps, zssr.crop, zssr.lr)
            if scale < self.scale:
                images.append(network.zoom(image))
        seconds = {"Kernel": estimated - started, "Training": time.perf_counter() - estimated}
        return network, Findings(seconds, {"kernel": network.kernel[None] / network.kernel.max()})

    def findings(self, state: tuple[Network, Findings]) -> Findings:
        return state[1]

    def predict(self, tile: Input, state: tuple[Network, Findings]) -> Tensor:
        return state[0].zoom(tile.pixels)
