"""What the generators are trained on (section 3.4). Neither loss involves the other generator."""

from torch import Tensor, nn
from torch.nn import functional as F

from zic import solver
from zoomkit.nets.rendering import to_srgb
from zoomkit.nets.vgg import VggFeatures

VGG_LAYERS = ("relu1_2", "relu2_2", "relu3_2")


def fit_target(basis: Tensor, target: Tensor, confidence: Tensor) -> Tensor:
    """Eq. 10: the mix of basis (B, C, d_x, H, W) nearest to target (B, C, H, W). For training only."""
    return solver.fit(basis.flatten(3), target.flatten(2), confidence.flatten(2)).view(target.shape)


def degrade_target(kernels: Tensor, target: Tensor, scale: int) -> Tensor:
    """Eq. 4 for each basis kernel: (B, h - 2, w - 2, C, d_k, T) on (B, C, sh, sw) to (B, C, d_k, h - 2, w - 2)."""
    z = (kernels * solver.windows(target[:, :, None], scale)).sum(dim=-1)
    return z.permute(0, 3, 4, 1, 2)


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
