"""What SelfDZSR's training makes of a crop, and its perceptual loss."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from baselines.selfdzsr.network import TeleViews
from baselines.zedusr.alignment import dis_flow
from zoomkit.nets.resample import sample_at
from zoomkit.tiling import Box

_PASTED = 0.3  # This share of the samples has its piece of the target pasted in.


def aligned_pair(low: Tensor, tele: Tensor, margin: int) -> tuple[Tensor, Tensor]:
    """Returns the input, and the tele view warped onto it by optical flow, without the margin that the warp reads."""
    scale, (height, width) = tele.shape[2] // low.shape[2], low.shape[2:]
    flow = scale * F.interpolate(dis_flow(F.avg_pool2d(tele, scale), low), scale_factor=scale, mode="bilinear")
    inner = Box(margin, margin, height - margin, width - margin)
    return low[inner.index], sample_at(tele, flow, "bicubic")[inner.times(scale).index].clamp(0, 1)


def random_views(low: Tensor, target: Tensor) -> TeleViews:
    """A piece of each target, at a random place and with as many pixels as the input, stands for the tele view."""
    patch, scale = low.shape[2], target.shape[2] // low.shape[2]
    side = patch // scale
    boxes = [Box.at(top, left, side, side) for top, left in torch.randint(patch - side + 1, (len(low), 2)).tolist()]
    wide = torch.stack([image[box.index] for image, box in zip(low, boxes, strict=True)])
    tele = torch.stack([image[box.times(scale).index] for image, box in zip(target, boxes, strict=True)])
    return TeleViews(tele, (wide, tele), tele, [box if torch.rand(()) < _PASTED else None for box in boxes])


def noisy_guide(generated: Tensor, target: Tensor) -> Tensor:
    """Adds noise and JPEG's artefacts to the generated input, so that the network cannot tell it from a real one."""
    size, rng = generated.shape[2:], np.random.default_rng(int(torch.randint(2**31, ())))
    images = target.permute(0, 2, 3, 1).contiguous().cpu().numpy()
    degraded = torch.from_numpy(np.stack([_degraded(image, size, rng) for image in images])).permute(0, 3, 1, 2)
    reduced = F.interpolate(target, size, mode="bicubic", align_corners=True)
    return (generated + degraded.to(target) - reduced).clamp(0, 1)


def _degraded(image: np.ndarray, size: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    for step in rng.permutation(["reduce", "noise", "jpeg"]):
        if step == "reduce":
            image = cv2.resize(image, (size[1], size[0]), interpolation=cv2.INTER_LINEAR)
        elif step == "noise":
            image = (image + rng.normal(0, rng.integers(5, 31) / 255, image.shape)).clip(0, 1).astype(np.float32)
        else:
            bgr = (255 * image[..., ::-1]).round().astype(np.uint8)
            encoded = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))])[1]
            image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR), np.float32)[..., ::-1] / 255
    return image


def sliced_wasserstein(a: Tensor, b: Tensor) -> Tensor:
    """Returns the L1 distance of features (B, C, h, w) that are projected on C/2 random directions and sorted."""
    directions = F.normalize(torch.randn(a.shape[1] // 2, a.shape[1], device=a.device), dim=1)
    ours, theirs = ((directions @ each.flatten(2)).sort(dim=2).values for each in (a, b))
    return F.l1_loss(ours, theirs)
