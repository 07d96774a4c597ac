"""From the overlap to an aligned pair, and from that pair to a network."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.degradation import gaussians
from baselines.zedusr.alignment import adam, dis_flow, learn_flow, soft_l1_loss
from baselines.zedusr.networks import MULTIPLE
from baselines.zedusr.settings import Alignment, Fit
from zoomkit.nets.resample import pad_mirrored, sample_at
from zoomkit.tiling import Box

_WINDOW = 96
_SHAVED = 4  # input pixels, where the warp may have reached outside the image
_UNIFORM_STEPS = 100


@dataclass(frozen=True)
class AlignedPair:
    low: Tensor  # (B, 3, h, w)
    high: Tensor  # (B, 3, sh, sw)
    kept: Tensor | None  # (B, 1, h/8, w/8): how well each place kept its degradation
    moving: Tensor  # the view that was warped, as it was before
    fixed: Tensor  # the other view at that one's size
    warped: Tensor


def align(wide: Tensor, tele: Tensor, settings: Alignment, progress: Callable[[int, int], None]) -> AlignedPair:
    """For the overlap of the wide view (1, 3, h, w), and the tele view (1, 3, sh, sw) placed on it."""
    scale = tele.shape[2] // wide.shape[2]
    low, high = _windows(wide, tele, scale, settings.most_pixels, reach=0 if settings.flow == "none" else _WINDOW // 3)
    moves_low = settings.direction == "lr-to-hr"
    moving, other = (low, high) if moves_low else (high, low)
    fixed = F.interpolate(other, moving.shape[2:], mode="bilinear")
    warped, kept = moving, None
    if settings.flow == "dis":
        warped = sample_at(moving, dis_flow(moving, fixed))
    elif settings.flow == "learned":
        flow, kept = learn_flow(moving, fixed, settings, progress)
        warped = sample_at(moving, flow)
    return AlignedPair(*((warped, high) if moves_low else (low, warped)), kept, moving, fixed, warped)


def _windows(wide: Tensor, tele: Tensor, scale: int, most_pixels: int | None, reach: int) -> tuple[Tensor, Tensor]:
    """The whole overlap as a batch of one, or else the windows whose detail the two views share best."""
    height, width = wide.shape[2:]
    whole = Box(0, 0, height, width)
    if most_pixels is None or height * width <= most_pixels or min(height, width) < _WINDOW:
        box = whole.middle(height // MULTIPLE * MULTIPLE, width // MULTIPLE * MULTIPLE)
        return wide[box.index], tele[box.times(scale).index]
    greys = [image[0].mean(dim=0).cpu().numpy() for image in (wide, F.avg_pool2d(tele, scale))]
    ours, theirs = (cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 3) for grey in greys)
    found = []
    for box in (box for box in whole.split(_WINDOW) if box.shape == (_WINDOW, _WINDOW)):
        around = box.grown(reach, height, width)  # parallax moves each window by its own amount
        likeness = cv2.matchTemplate(ours[around.index], theirs[box.index], cv2.TM_CCOEFF_NORMED)
        _, best, _, (x, y) = cv2.minMaxLoc(likeness)
        worth = max(best, 0) ** 8 * abs(theirs[box.index]).mean()
        found.append((worth, Box.at(around.top + y, around.left + x, *box.shape), box))
    # From the better third, evenly: the very best are often all of one thing.
    count = most_pixels // _WINDOW**2
    ranked = sorted(found, key=lambda each: -each[0])
    chosen = ranked[:: max(len(ranked) // (3 * count), 1)][:count]
    low = torch.cat([wide[box.index] for _, box, _ in chosen])
    high = torch.cat([tele[box.times(scale).index] for *_, box in chosen])
    # The colours were matched over the whole overlap, and each camera has its own local tone mapping.
    return low, high + low.mean(dim=(2, 3), keepdim=True) - high.mean(dim=(2, 3), keepdim=True)


def draw_boxes(shape: tuple[int, ...], weights: Tensor | None, patch: int, count: int) -> list[tuple[int, Box]]:
    """Patches of images (B, h, w): uniform, or centred in proportion to weights (B, h, w) and moved inside."""
    images, height, width = shape
    if weights is None:
        places = (torch.randint(limit, (count,)) for limit in (images, height - patch + 1, width - patch + 1))
    else:
        drawn = torch.searchsorted(running := weights.flatten().double().cumsum(0), torch.rand(count) * running[-1])
        image, row, column = torch.unravel_index(drawn, shape)
        top, left = (row - patch // 2).clamp(0, height - patch), (column - patch // 2).clamp(0, width - patch)
        places = (each for each in (image, top, left))
    return [(i, Box.at(top, left, patch, patch)) for i, top, left in torch.stack(list(places), dim=1).tolist()]


@torch.enable_grad()
def fit(network: nn.Module, pair: AlignedPair, settings: Fit, progress: Callable[[int, int], None]) -> None:
    """Train on the pair, and keep the last iterate."""
    images, _, height, width = pair.low.shape
    scale, inner = pair.high.shape[2] // height, Box(_SHAVED, _SHAVED, height - _SHAVED, width - _SHAVED)
    low, high, weights = pair.low[inner.index], pair.high[inner.times(scale).index], None
    if pair.kept is not None and settings.degradation_aware:
        weights = F.interpolate(pair.kept, (height, width), mode="bilinear")[inner.index][:, 0].cpu()
    patch = min(settings.patch, *inner.shape)
    optimiser = adam((each for each in network.parameters() if each.requires_grad), settings.lr)
    for step in range(settings.steps):
        # The released schedule, in shares of the steps
        halvings = sum(step >= share * settings.steps for share in (1 / 6, 1 / 3, 2 / 3))
        optimiser.param_groups[0]["lr"] = settings.lr / 2**halvings
        aware = step >= _UNIFORM_STEPS and torch.rand(()) < 0.5
        boxes = draw_boxes((images, *inner.shape), weights if aware else None, patch, settings.batch)
        turns = torch.randint(8, (len(boxes),)).tolist()
        inputs, targets = (
            torch.stack(
                [turned(view[i][box.times(s).index], turn) for (i, box), turn in zip(boxes, turns, strict=True)]
            )
            for view, s in ((low, 1), (high, scale))
        )
        optimiser.zero_grad()
        soft_l1_loss(network(inputs), targets).backward()
        optimiser.step()
        progress(step + 1, settings.steps)


def with_colours_of(low: Tensor, high: Tensor) -> Tensor:
    """`high` with the broad colours of `low`. A network knows only the overlap's colours, and the tele view's tones."""
    scale, deviation = high.shape[2] // low.shape[2], low.new_full((3,), 3)
    error = pad_mirrored(low - F.avg_pool2d(high, scale), 9, 9, 9, 9)
    broad = F.conv2d(error, gaussians(19, deviation, deviation, 0 * deviation)[:, None], groups=3)
    return high + F.interpolate(broad, scale_factor=scale, mode="bilinear")


def turned(image: Tensor, which: int) -> Tensor:
    """One of the eight flips and turns."""
    return (image.flip(-1) if which >= 4 else image).rot90(which % 4, (-2, -1))
