"""Networks that tell real images from predicted ones. Their tensors have the names of BasicSR's, so its files load."""

from collections import OrderedDict

from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import spectral_norm

from zoomkit.nets.blocks import conv
from zoomkit.nets.losses.quick_convolutions import EnlargingConv, PlainConv

_SLOPE = 0.2


class VggCritic(nn.Sequential):
    """ESRGAN's critic (Wang et al., 2018), which gives one logit (B, 1) for each image.

    It halves an image of `size` pixels a side down to a 4x4 map. Other sizes are pooled to that map.
    """

    def __init__(self, channels: int = 3, width: int = 64, size: int = 128) -> None:
        layers: OrderedDict[str, nn.Module] = OrderedDict()
        for stage in range({128: 5, 256: 6}[size]):
            wider = width * min(2**stage, 8)
            keeping, halving = conv(channels, wider, bias=stage == 0), nn.Conv2d(wider, wider, 4, 2, 1, bias=False)
            for name, layer in ((f"{stage}_0", keeping), (f"{stage}_1", halving)):
                layers[f"conv{name}"] = layer
                if layer.bias is None:
                    layers[f"bn{name}"] = nn.BatchNorm2d(wider)
                layers[f"relu{name}"] = nn.LeakyReLU(_SLOPE, inplace=True)
            channels = wider
        layers.update(flatten=_FlatMap(), linear1=nn.Linear(16 * channels, 100), relu=nn.LeakyReLU(_SLOPE))
        layers.update(linear2=nn.Linear(100, 1))
        super().__init__(layers)


class _FlatMap(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        """On a GPU the pooling's gradient is not repeatable, so it is left out where it would change nothing."""
        return (x if x.shape[2:] == (4, 4) else F.adaptive_avg_pool2d(x, 4)).flatten(1)


class UNetCritic(nn.Module):
    """Real-ESRGAN's critic with spectral norm (Wang et al., 2021), which gives a logit (B, 1, H, W) for each pixel."""

    def __init__(self, channels: int = 3, width: int = 64, skips: bool = True) -> None:
        super().__init__()
        self.skips = skips
        down = [PlainConv(width * factor, 2 * width * factor, 4, 2) for factor in (1, 2, 4)]
        up = [EnlargingConv(2 * width * factor, width * factor) for factor in (4, 2, 1)]
        last = [PlainConv(width, width) for _ in range(2)]
        layers = [conv(channels, width), *map(spectral_norm, (*down, *up, *last)), conv(width, 1)]
        for number, layer in enumerate(layers):
            self.add_module(f"conv{number}", layer)

    def forward(self, x: Tensor) -> Tensor:
        *hidden, decide = self.children()
        finer = []
        for layer in hidden[:4]:
            x = _activated(layer(x))
            finer.append(x)
        for layer, skipped in zip(hidden[4:7], finer[2::-1], strict=True):
            x = _activated(layer(x, skipped.shape[2:]))
            if self.skips:
                x = x + skipped
        for layer in hidden[7:]:
            x = _activated(layer(x))
        return decide(x)


def _activated(x: Tensor) -> Tensor:
    return F.leaky_relu(x, _SLOPE, inplace=True)
