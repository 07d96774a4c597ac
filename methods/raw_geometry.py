"""Making a network's fixed layers follow the geometry of its RAW inputs. Learned layers follow their data anyway."""

from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zic.generators import DemosaicedBicubic
from zic.plus import ZicPlus
from zoomkit.imaging.phases import RawGeometry
from zoomkit.nets.resample import Bicubic
from zoomkit.settings import CHANNELS

ModuleT = TypeVar("ModuleT", bound=nn.Module)
_PLANES = CHANNELS["raw"]


def following(geometry: RawGeometry, network: ModuleT) -> ModuleT:
    """Changes a network that was built for Bayer geometry, as all are, and returns it. Its weights stay as they are."""
    for layer in network.modules() if geometry == "planes" else ():
        if isinstance(layer, Bicubic) and len(layer.filters) == _PLANES * layer.scale**2:
            layer.filters = _for_one_plane(layer.scale).repeat(_PLANES, 1, 1, 1).to(layer.filters)
        elif isinstance(layer, DemosaicedBicubic):
            # Such planes form no mosaic that could be demosaiced, so each is enlarged by itself.
            taps = F.pad(_for_one_plane(layer.scale), [layer.REACH - Bicubic.REACH] * 4)
            layer.filters = torch.kron(torch.eye(_PLANES)[..., None, None], taps).to(layer.filters)
        elif isinstance(layer, ZicPlus):
            layer.geometry = geometry
    return network


def _for_one_plane(scale: int) -> Tensor:
    return Bicubic("rgb", scale).filters[: scale**2]
