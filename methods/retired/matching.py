"""The patch matching that both networks share."""

import torch
from torch import Tensor
from torch.nn import functional as F

_SCORES_AT_ONCE = 2**22


def best_matches(queries: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    """For each 3x3 patch of queries (B, C, h, w), the most like in keys (B, C, H, W).

    Returns the shift (B, 2, h, w) to it, x first, and the cosine (B, 1, h, w).
    """
    (height, width), across = queries.shape[2:], keys.shape[3]
    ours, theirs = (F.normalize(F.unfold(F.pad(x, [1] * 4, "replicate"), 3), dim=1) for x in (queries, keys))
    pieces = ours.mT.split(max(_SCORES_AT_ONCE // theirs.shape[2], 1), dim=1)
    index = torch.cat([(piece @ theirs).max(dim=2).indices for piece in pieces], dim=1)
    cosine = (ours * theirs.gather(2, index[:, None].expand_as(ours))).sum(dim=1).view(-1, 1, height, width)
    index = index.view(-1, height, width)
    rows, columns = (torch.arange(side, device=index.device) for side in (height, width))
    return torch.stack([index % across - columns, index // across - rows[:, None]], dim=1).float(), cosine


def spread(shift: Tensor, factor: int) -> Tensor:
    """The same shifts for an image with `factor` times the pixels a side."""
    return F.interpolate(shift, scale_factor=factor) * factor
