"""What the reference-based networks share: patch matching, and their input's normalisation."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoomkit.nets.blocks import conv
from zoomkit.nets.vgg import feature_weights

_SCORES_AT_ONCE = 2**22


def imagenet_normalisation() -> nn.Conv2d:
    """A frozen convolution, as in the published networks, whose parameter counts include it."""
    layer = conv(3, 3, 1).requires_grad_(False)
    mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    layer.load_state_dict({"weight": torch.diag(1 / deviation)[..., None, None], "bias": -mean / deviation})
    return layer


@torch.no_grad()
def start_from_vgg(stem: nn.Module, backbone: str) -> None:
    """Give the stem's 3x3 convolutions VGG's first ones. A narrower stem takes their first filters."""
    weights = feature_weights(backbone)
    layers = [each for each in stem.modules() if isinstance(each, nn.Conv2d) and each.kernel_size == (3, 3)]
    for layer, index in zip(layers, (0, 2, 5, 7, 10), strict=False):
        outputs, inputs = layer.weight.shape[:2]
        layer.weight.copy_(weights[f"{index}.weight"][:outputs, :inputs])
        layer.get_parameter("bias").copy_(weights[f"{index}.bias"][:outputs])


def best_matches(queries: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    """For each 3x3 patch of queries (B, C, h, w), the most like in keys (B, C, H, W).

    Returns the shift (B, 2, h, w) to it, x first, and the cosine (B, 1, h, w), which alone has a gradient.
    """
    (height, width), across = queries.shape[2:], keys.shape[3]
    ours, theirs = (F.normalize(F.unfold(F.pad(x, [1] * 4, "replicate"), 3), dim=1) for x in (queries, keys))
    with torch.no_grad():
        pieces = ours.mT.split(max(_SCORES_AT_ONCE // theirs.shape[2], 1), dim=1)
        index = torch.cat([(piece @ theirs).max(dim=2).indices for piece in pieces], dim=1)
    cosine = (ours * theirs.gather(2, index[:, None].expand_as(ours))).sum(dim=1).view(-1, 1, height, width)
    index = index.view(-1, height, width)
    rows, columns = (torch.arange(side, device=index.device) for side in (height, width))
    return torch.stack([index % across - columns, index // across - rows[:, None]], dim=1).float(), cosine


def spread(shift: Tensor, factor: int) -> Tensor:
    """The same shifts for an image with `factor` times the pixels a side."""
    return F.interpolate(shift, scale_factor=factor) * factor
