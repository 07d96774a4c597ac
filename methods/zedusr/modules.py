import re
import time
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from baselines.zedusr.alignment import log_spectrum, soft_l1_loss
from baselines.zedusr.fitting import AlignedPair, align, fit, with_colours_of
from baselines.zedusr.networks import RcanBackbone, VdsrBackbone
from methods.interface import Batch, Findings, Input, Zoomer
from methods.modules import NetworkPart
from methods.zedusr.facts import ZeDuSr
from zoomkit.nets.checkpoints import State, read_state
from zoomkit.nets.resample import pad_mirrored
from zoomkit.tiling import Box

_RINGS = 24
_MARGIN = 8  # `mirror_edges` adds this many input pixels.


def backbone(settings: ZeDuSr, scale: int) -> nn.Module:
    if settings.backbone == "vdsr":
        return VdsrBackbone(scale, settings.width, settings.layers)
    return RcanBackbone(scale, settings.width, settings.groups, settings.blocks, settings.warm_start)


class BackbonePart(NetworkPart[ZeDuSr]):
    """Where ZeDuSR* starts: trained on other scenes, or given as RCAN's or ZeDuSR's own file."""

    def build(self) -> nn.Module:
        return backbone(self.settings, self.spec.scale)

    def loss(self, batch: Batch) -> Tensor:
        return soft_l1_loss(self(batch.input), batch.target)

    def fit_to(self, state: State) -> None:
        """The file decides RCAN's depth: ZeDuSR's authors save 5 groups of 3 blocks, and RCAN's have 10 of 20."""
        found = [match for name in state if (match := re.match(r"body\.body\.(\d+)\.body\.(\d+)\.body\.", name))]
        if found and self.settings.backbone == "rcan":
            groups, blocks = (1 + max(int(match[level]) for match in found) for level in (1, 2))
            mean_shift = "body.sub_mean.bias" in state
            self.network = RcanBackbone(self.spec.scale, self.settings.width, groups, blocks, False, mean_shift)

    def read_weights(self, path: Path) -> State:
        state = {name.removeprefix("srmodel."): tensor for name, tensor in read_state(path).items()}
        return {f"body.{name}": tensor for name, tensor in state.items()} if "head.0.weight" in state else state


@dataclass(frozen=True)
class Fitted:
    network: nn.Module
    pair: AlignedPair
    seconds: dict[str, float]


class ZeDuSrZoomer(Zoomer[ZeDuSr]):
    def adapt(self, whole: Input) -> Fitted:
        assert whole.tele is not None and whole.overlap is not None
        started = self._now()
        wide = whole.pixels[whole.overlap.index]
        pair = align(wide, whole.tele, self.method.alignment, partial(self.progress, "align"))
        aligned = self._now()
        network = deepcopy(self.parts.get_submodule("network.network")) if self.parts else None
        network = (network or backbone(self.method, self.scale)).to(wide.device).to(memory_format=torch.channels_last)
        fit(network.train(), pair, self.method.fitting(), partial(self.progress, "train"))
        return Fitted(network.eval(), pair, {"Alignment": aligned - started, "Training": self._now() - aligned})

    def _now(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    def predict(self, tile: Input, state: Fitted) -> Tensor:
        turns = range(4 if self.method.ensemble else 1)
        margin = _MARGIN if self.method.mirror_edges else 0
        padded, inner = pad_mirrored(tile.pixels, *[margin] * 4), Box.at(margin, margin, *tile.pixels.shape[2:])
        outputs = [state.network(padded.rot90(turn, (2, 3))).rot90(-turn, (2, 3)) for turn in turns]
        output = torch.stack(outputs).mean(dim=0)[inner.times(self.scale).index]
        return with_colours_of(tile.pixels, output) if self.method.keep_colours else output

    def findings(self, state: Fitted) -> Findings:
        """The supplement's Fig. 1: what warping does to the spectrum."""
        pair = state.pair
        views = {"before warping": pair.moving, "other view, resized": pair.fixed, "after warping": pair.warped}
        spectra = {name: _spectrum(view) for name, view in views.items()}
        rings = {name: _rings(spectrum) for name, spectrum in spectra.items()}
        return Findings(
            seconds=state.seconds,
            pictures={f"spectrum, {name}": ((spectrum + 3.5) / 6)[None] for name, spectrum in spectra.items()},
            curves={name: (ring - rings["before warping"]).tolist() for name, ring in rings.items()},
            axes=("frequency / Nyquist", "change in log amplitude"),
        )


def _spectrum(views: Tensor) -> Tensor:
    """Of the largest square in the middle, windowed so that its edges add nothing."""
    side = min(*views.shape[2:], 256)
    window = torch.hann_window(side, periodic=False, device=views.device)
    grey = views[Box(0, 0, *views.shape[2:]).middle(side, side).index].mean(dim=1)
    return log_spectrum((grey - grey.mean(dim=(1, 2), keepdim=True)) * torch.outer(window, window)).mean(dim=0).cpu()


def _rings(spectrum: Tensor) -> Tensor:
    offsets = torch.arange(len(spectrum)) - len(spectrum) // 2
    count = min(_RINGS, len(spectrum) // 2)
    ring = (torch.hypot(offsets[:, None].float(), offsets.float()) * 2 * count / len(spectrum)).long()
    return torch.stack([spectrum[ring == index].mean() for index in range(count)])
