from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt

from baselines.zedusr.settings import Alignment, Fit
from methods.facts import Contract, Facts, Paper, PartSpec
from methods.network import NetworkMethod, size_of
from zoomkit.settings import Domain


class ZeDuSr(NetworkMethod):
    """A network trained on the one wide and tele pair that it enlarges. With `pretrained` it is ZeDuSR*."""

    facts = Facts(
        name="zedusr",
        title="ZeDuSR",
        implementation="methods.zedusr.modules:ZeDuSrZoomer",
        scales=(2, 3, 4),
        citation=Paper(
            "Ruikang Xu and Mingde Yao and Zhiwei Xiong", "Zero-Shot Dual-Lens Super-Resolution", "CVPR", 2023
        ),
        licence="none stated (XrKang/ZeDuSR)",
        notes=("See docs/dual-lens.md for where it departs from the released code.",),
    )
    part = "methods.zedusr.modules:BackbonePart"
    beside_weights = ("alignment", "fit", "keep_colours", "mirror_edges")
    only_inference = (*beside_weights, "pretrained", "tuning_steps", "tuning_lr", "ensemble")

    pairs: Literal["dataset", "bicubic"] = "bicubic"  # of the pretraining
    backbone: Literal["rcan", "vdsr"] = "rcan"
    width: Annotated[int, Field(ge=16)] = 64
    groups: PositiveInt = 10
    blocks: PositiveInt = 20
    layers: Annotated[int, Field(ge=2)] = 20  # of VDSR
    warm_start: bool = False
    alignment: Alignment = Alignment()
    fit: Fit = Fit()
    pretrained: bool = False
    tuning_steps: PositiveFloat = 0.4  # from a pretrained backbone, as shares of fit.steps and fit.lr
    tuning_lr: PositiveFloat = 1.0
    ensemble: bool = False  # the mean over four turns
    keep_colours: bool = False  # the output takes its broad colours from the wide view
    mirror_edges: bool = False  # The input is padded, since the network's own zero padding rings at its edges.

    def contract(self, scale: int, data: Domain) -> Contract:
        return Contract("rgb", "rgb", halo=24, tiling="blended", tele=True)

    def parts(self, scale: int) -> dict[str, PartSpec]:
        return {"network": self.spec(self.part, scale)} if self.pretrained or self.weights else {}

    def effective(self) -> Self:
        flow, direction = self.alignment.flow, self.alignment.direction
        if flow == "learned":
            return self
        return self.but(alignment=Alignment(flow=flow, direction=direction, most_pixels=self.alignment.most_pixels))

    def fitting(self) -> Fit:
        if not (self.pretrained or self.weights):
            return self.fit
        return self.fit.but(steps=max(round(self.fit.steps * self.tuning_steps), 1), lr=self.fit.lr * self.tuning_lr)

    def fits_each_image(self) -> bool:
        return True

    def backbones(self) -> tuple[str, ...]:
        return ("vgg16",) if self.alignment.flow == "learned" and self.alignment.contrastive else ()

    def size(self) -> str:
        sizes = ("width", "layers") if self.backbone == "vdsr" else ("width", "groups", "blocks")
        return "" if self.weights else size_of(self, sizes)

    def departures(self) -> list[str]:
        flow, fit, found = self.alignment, self.fitting(), ["a reimplementation"]
        found += super().departures()
        if (fit.steps, fit.batch, fit.patch) != (3000, 8, 48):
            found.append(f"{fit.steps} steps of {fit.batch} {fit.patch}-pixel patches for each pair")
        if flow.most_pixels:
            found.append(f"at most {flow.most_pixels:,} pixels of the overlap, if need be as windows matched apart")
        if flow.flow == "learned" and (flow.width, flow.steps) != (64, 1000):
            found.append(f"a flow network of width {flow.width} and {flow.steps} steps")
        if self.keep_colours:
            found.append("broad colours kept from the wide view")
        if self.mirror_edges:
            found.append("mirrored edges")
        if flow.warm_start or flow.levels > 0:
            found.append("a coarse-to-fine flow")
        if flow.judged_side:
            found.append(f"{flow.judged_side}-pixel crops for its critics and VGG")
        return found
