from collections.abc import Mapping
from pathlib import Path

from torch import Tensor, nn
from torch.nn import functional as F

from baselines.raw_to_srgb import ColourMapping, official_gains, optical_flow, ssim, warp
from baselines.zoom_learn_zoom import rgb_gains
from methods.facts import PartSpec
from methods.interface import Batch, Input
from methods.raw_to_srgb.facts import RawToSrgb
from methods.zoom_learn_zoom.modules import RawResNetPart, RawResNetZoomer
from zoomkit.errors import UserError
from zoomkit.imaging.raw import open_raw
from zoomkit.nets.checkpoints import State, read_state
from zoomkit.nets.rendering import bilinear_demosaic
from zoomkit.nets.vgg import VggFeatures


class RawToSrgbPart(RawResNetPart[RawToSrgb]):
    instance_norm = True

    def __init__(self, spec: PartSpec, parents: Mapping[str, nn.Module]) -> None:
        super().__init__(spec, parents)
        self.mapping = ColourMapping(self.settings.mapping_width)

    def setup(self, stage: str) -> None:
        backbone = self.settings.perceptual
        last = "relu5_4" if backbone == "vgg19" else "relu5_3"
        self.features = None if backbone == "none" else VggFeatures(backbone, [last])

    def loss(self, batch: Batch) -> Tensor:
        low = batch.input
        demosaiced = bilinear_demosaic(low.pixels) ** (1 / 2.2)
        small = F.interpolate(batch.target, demosaiced.shape[2:], mode="bilinear", align_corners=True)
        mapped = self.mapping(demosaiced, small) * rgb_gains(low.gains)
        flow = optical_flow(mapped, small)
        small, small_inside = warp(small, flow)
        target, inside = warp(batch.target, flow)
        output, target = self(low) * inside, target * inside
        loss = (small_inside * (mapped - small).abs()).mean() + (batch.confidence * (output - target).abs()).mean()
        if self.features:
            loss = loss + F.l1_loss(
                self.features(F.avg_pool2d(output, 2))[0], self.features(F.avg_pool2d(target, 2))[0]
            )
        return loss + 0.15 * (1 - ssim(output, target))

    def read_weights(self, path: Path) -> State:
        """The stages have the official names; the layers inside are matched by their order."""
        given, own = read_state(path), list(self.network.state_dict())
        state = {}
        for name, tensor in given.items():
            stage = name.partition(".")[0]
            state[next((key for key in own if key.partition(".")[0] == stage and key not in state), name)] = tensor
        return state


class RawToSrgbZoomer(RawResNetZoomer):
    def gains(self, whole: Input) -> Tensor:
        if not (daylight := self.method.daylight):
            return whole.gains
        assert whole.matrix is not None
        red, green, blue = _read_daylight(daylight) if isinstance(daylight, Path) else daylight
        balance = whole.pixels.new_tensor([red, green, green, blue])[None, :, None, None]
        return official_gains(whole.pixels, whole.gains, balance, whole.matrix)


def _read_daylight(path: Path) -> list[float]:
    with open_raw(path) as raw:
        balance = list(raw.daylight_whitebalance[:3])
    if min(balance) <= 0:
        raise UserError(f"LibRaw has no daylight balance for {path}: give `daylight` as three gains.")
    return balance
