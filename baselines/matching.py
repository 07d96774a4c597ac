"""What the reference-based networks share: finding like patches and windows, and starting a matcher from VGG."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoomkit.nets.vgg import feature_weights
from zoomkit.tiling import Box

IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_SCORES_AT_ONCE = 2**20
_PLACES = 32  # A search tries at most this many windows along each axis, which bounds its cost on a large view.


@torch.no_grad()
def start_from_vgg(stem: nn.Module, backbone: str) -> None:
    """Give the stem's 3x3 convolutions VGG's first ones. A narrower stem takes their first filters."""
    weights = feature_weights(backbone)
    layers = [each for each in stem.modules() if isinstance(each, nn.Conv2d) and each.kernel_size == (3, 3)]
    for layer, index in zip(layers, (0, 2, 5, 7, 10), strict=False):
        outputs, inputs = layer.weight.shape[:2]
        layer.weight.copy_(weights[f"{index}.weight"][:outputs, :inputs])
        layer.get_parameter("bias").copy_(weights[f"{index}.bias"][:outputs])


@torch.no_grad()
def best_matches(queries: Tensor, keys: Tensor) -> Tensor:
    """Returns, for each of the queries (B, C, n), the index (B, n) of the key (B, C, m) of greatest dot product."""
    pieces = queries.mT.split(max(_SCORES_AT_ONCE // keys.shape[2], 64), dim=1)
    return torch.cat([(piece @ keys).max(dim=2).indices for piece in pieces], dim=1)


def most_alike_window(tile: Tensor, tele: Tensor, zoom: int, by_histogram: bool) -> Box:
    """Returns the window of the tele view (1, 3, H, W), `zoom` times the tile's size, that differs least from it.

    The tile (1, 3, h, w) is judged at an eighth of its size. With `by_histogram`, each channel's values are sorted
    first. A window is no larger than the tele view.
    """
    cell, (height, width) = 8 * zoom, tele.shape[2:]
    rows, columns = min(zoom * tile.shape[2], height), min(zoom * tile.shape[3], width)
    size = max(rows // cell, 1), max(columns // cell, 1)
    wanted = F.interpolate(tile, size, mode="area")[0].flatten(1)
    small = F.interpolate(tele, (max(height // cell, 1), max(width // cell, 1)), mode="area")[0]
    down, across = ((whole - part) // _PLACES + 1 for whole, part in zip(small.shape[1:], size, strict=True))
    windows = small.unfold(1, size[0], down).unfold(2, size[1], across).flatten(3)  # (3, rows, columns, values)
    if by_histogram:
        wanted, windows = wanted.sort().values, windows.sort().values
    errors = (windows - wanted[:, None, None]).abs().mean(dim=(0, 3))
    row, column = divmod(int(errors.argmin()), errors.shape[1])
    return Box.at(min(row * down * cell, height - rows), min(column * across * cell, width - columns), rows, columns)
