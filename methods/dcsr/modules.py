import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.dcsr import network
from baselines.dcsr.losses import blurred_l1, contextual_loss
from baselines.matching import most_alike_window, start_from_vgg
from methods.dcsr.facts import Dcsr, crop_margin
from methods.interface import Batch, Input, Zoomer
from methods.modules import NetworkPart
from zoomkit.nets.vgg import VggFeatures
from zoomkit.tiling import Box

_AROUND = 50  # A tile's reference reaches this many input pixels beyond it, where the tele view does.


class DcsrPart(NetworkPart[Dcsr]):
    def build(self) -> nn.Module:
        built = network.Dcsr(self.settings.width, self.settings.blocks)
        if self.settings.warm_start:
            built.start_as_interpolator()
        return built

    def setup(self, stage: str) -> None:
        """Only training needs VGG."""
        backbone = self.settings.perceptual
        last = "relu3_4" if backbone == "vgg19" else "relu3_3"
        self.features = None if backbone == "none" else VggFeatures(backbone, [last])
        if self.features and not (self.spec.starts_from or self.spec.weights or self.spec.exported):
            start_from_vgg(self.network.get_submodule("feature_match"), backbone)

    def loss(self, batch: Batch) -> Tensor:
        low, reference, target = training_views(batch)
        turned = torch.rand(len(low), 1, 1, 1, device=low.device) < self.settings.mismatched
        reference = torch.where(turned, reference.flip(2, 3), reference)
        output = self.network(low, reference)
        loss = blurred_l1(output, target)
        if not self.features:
            return loss
        ours, tele, wanted = (self.features(image)[0] for image in (output, reference, target))
        both_ways = contextual_loss(ours, wanted) + contextual_loss(wanted, ours)
        return loss + 0.05 * contextual_loss(ours, tele) + 0.01 * both_ways


class Adaptation(DcsrPart):
    """SRA: the output must reduce to the input, and look like the tele view."""

    def loss(self, batch: Batch) -> Tensor:
        low, reference, _ = training_views(batch)
        output = self.network(low, reference, self.settings.full_resolution)
        loss = blurred_l1(F.interpolate(output, scale_factor=0.5, mode="bicubic"), low)
        if not self.features:
            return loss
        return loss + 0.1 * contextual_loss(self.features(output)[0], self.features(reference)[0])


def training_views(batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the input, the reference and the target. The reference is as large as the target, and shifted from it."""
    assert batch.input.tele is not None
    crop = batch.target.shape[2] // 2
    patch = next(side for side in range(crop, 0, -2) if side + crop_margin(side) <= crop)
    box, shifts = Box(0, 0, patch, patch), torch.randint(30 * patch // 128 + 1, (len(batch.target),)).tolist()
    references = [
        tele[Box.at(shift, shift, 2 * patch, 2 * patch).index]
        for tele, shift in zip(batch.input.tele, shifts, strict=True)
    ]
    return batch.input.pixels[box.index], torch.stack(references), batch.target[box.times(2).index]


def reference_for(tile: Input) -> Tensor:
    """Returns the tele view around a tile that touches it, and for any other tile the window that is most like it."""
    assert tile.tele is not None and tile.overlap is not None
    height, width = tile.pixels.shape[2:]
    if min(tile.overlap.clipped(Box(0, 0, height, width)).shape):
        return tile.nearest_tele(max(height, width) + 2 * _AROUND)[0]
    return tile.tele[most_alike_window(tile.pixels, tile.tele, zoom=2, by_histogram=False).index]


class DcsrZoomer(Zoomer[Dcsr]):
    def predict(self, tile: Input, state: None) -> Tensor:
        network = self.parts.get_submodule("network.network")
        full_resolution, reference = self.method.at_full_resolution(), reference_for(tile)
        if full_resolution:
            reference = reference[..., : reference.shape[2] // 4 * 4, : reference.shape[3] // 4 * 4]
        return network(tile.pixels, reference, full_resolution)
