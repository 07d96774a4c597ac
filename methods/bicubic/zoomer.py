from torch import Tensor

from methods.interface import Input, Zoomer
from methods.raw_geometry import following
from zoomkit.nets.resample import Bicubic


class BicubicZoomer(Zoomer):
    def predict(self, tile: Input, state: None) -> Tensor:
        return following(self.method.raw_geometry, Bicubic(tile.domain, self.scale)).to(self.device)(tile.pixels)
