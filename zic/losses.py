"""What the generators are trained on (section 3.4). Neither loss involves the other generator."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zic import solver
from zic.generators import ImageGenerator
from zoomkit.nets.rendering import to_srgb
from zoomkit.nets.vgg import VggFeatures

VGG_LAYERS = ("relu1_2", "relu2_2", "relu3_2")
DAMPING = 1e-6


def fit_target(generator: ImageGenerator, y: Tensor, target: Tensor, weight: Tensor, shared: bool) -> Tensor:
    """Eq. 10: the mix of y's basis images nearest to target (B, C, sh, sw), under weight (B, 1, h, w).

    The basis is linear in the trunk's F features, so its normal equations follow from theirs. No basis
    image is formed, and a step costs the same at any d_x.
    """
    scale, planes = generator.scale, generator.planes

    def by_sample(image: Tensor) -> Tensor:
        return F.pixel_unshuffle(image, scale).flatten(2).mT  # (B, hw, C * s^2)

    features = generator.trunk(y).flatten(2).mT  # (B, hw, F)
    head = generator.head.weight.unflatten(1, (planes, -1)).flatten(3)  # (F, C, d_x, s^2)
    skip = by_sample(generator.bicubic(y)) * generator.bicubic_skip
    weight, wanted, precise = weight.flatten(2).mT, by_sample(target), head.double()
    weighted = (features * weight).mT

    def against_basis(image: Tensor) -> Tensor:
        return torch.einsum("bfcu,fcju->bcj", (weighted @ image).double().unflatten(2, (planes, -1)), precise)

    def against_skip(image: Tensor) -> Tensor:
        return (weight * skip * image).sum(dim=1).double().unflatten(1, (planes, -1)).sum(dim=2, keepdim=True)

    first = torch.eye(1, generator.count, device=y.device)  # holds the skip
    gram = torch.einsum(
        "fciu,bfcju->bcij", precise, torch.einsum("bfg,gcju->bfcju", (weighted @ features).double(), precise)
    )
    cross = (against_basis(skip) + against_skip(skip) * first / 2)[..., None] * first
    c_x = solver.solve_planes(
        gram + cross + cross.mT, against_basis(wanted) + against_skip(wanted) * first, DAMPING, shared
    ).float()
    mixed = features @ torch.einsum("fcju,bcj->bfcu", head, c_x).flatten(2)
    mixed = mixed + skip * c_x[:, None, :, 0].repeat_interleave(scale**2, dim=2)
    return F.pixel_shuffle(mixed.mT.unflatten(2, y.shape[2:]), scale)


def fit_input(degraded: Tensor, y: Tensor, weight: Tensor, shared: bool) -> Tensor:
    """Eq. 5: the mix of degraded (B, C, d_k, h, w) nearest to y (B, C, h, w), under weight (B, 1, h, w)."""
    basis = degraded.flatten(3).double()
    weighted = basis * weight.flatten(2)[:, :, None]
    c_k = solver.solve_planes(weighted @ basis.mT, (weighted * y.flatten(2)[:, :, None]).sum(dim=-1), DAMPING, shared)
    return (c_k[..., None] * basis).sum(dim=2).float().view(y.shape)


class ZicLoss(nn.Module):
    """Eq. 11: L1 on pixels plus L1 on VGG features, both weighted by confidence (B, 1, H, W)."""

    def __init__(self, backbone: str | None, feature_weight: float) -> None:
        super().__init__()
        self.features = VggFeatures(backbone, VGG_LAYERS) if backbone else None
        self.feature_weight = feature_weight

    def forward(self, estimate: Tensor, truth: Tensor, confidence: Tensor, matrix: Tensor | None) -> Tensor:
        """With colour matrices (B, 3, 3) the images are white-balanced Bayer planes; without, sRGB."""
        loss = weighted_l1(estimate, truth, confidence)
        if self.features is None:
            return loss
        if matrix is not None:
            estimate, truth = to_srgb(estimate, matrix), to_srgb(truth, matrix)
        for ours, theirs in zip(self.features(estimate), self.features(truth), strict=True):
            weight = F.interpolate(confidence, ours.shape[2:], mode="area")
            loss = loss + self.feature_weight / len(VGG_LAYERS) * weighted_l1(ours, theirs, weight)
        return loss


def weighted_l1(a: Tensor, b: Tensor, weight: Tensor) -> Tensor:
    return (weight * (a - b).abs()).mean()
