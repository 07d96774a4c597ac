from torch import Tensor

from baselines.kernelgan import estimate_kernel
from baselines.zssr import Zssr as Network
from methods.interface import Input, Zoomer
from methods.zssr.facts import KernelGan, Zssr


class ZssrZoomer(Zoomer[Zssr]):
    def adapt(self, whole: Input) -> Network:
        zssr, kernel = self.method, None
        if isinstance(zssr, KernelGan):
            kernel = estimate_kernel(whole.pixels, self.scale, **zssr.search.model_dump())
        network = Network(self.scale, zssr.width, zssr.layers, kernel, zssr.real).to(whole.pixels.device)
        network.fit(whole.pixels, zssr.steps, zssr.crop, zssr.lr)
        return network

    def predict(self, tile: Input, state: Network) -> Tensor:
        return state.zoom(tile.pixels)
