from torch import Tensor

from methods.interface import Input, Zoomer
from zoomkit.nets.resample import Bicubic


class BicubicZoomer(Zoomer):
    def predict(self, tile: Input, state: None) -> Tensor:
        return Bicubic(tile.domain, self.scale).to(self.device)(tile.pixels)
