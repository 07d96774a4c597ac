from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt

from methods.dual_lens import DualLensMethod
from methods.facts import Facts, Paper, PartSpec
from methods.network import Perceptual, perceptual_departures, perceptual_needs, share_of


def crop_margin(patch: int) -> int:
    """Returns how much larger than the patch a crop is drawn, which leaves room to shift the reference."""
    return 2 * -(-patch // 16)


class Dcsr(DualLensMethod):
    """Copies detail from matching patches of the tele view. With `sra`, adapted to pairs without their targets."""

    facts = Facts(
        name="dcsr",
        title="DCSR",
        implementation="methods.dcsr.modules:DcsrZoomer",
        scales=(2,),
        citation=Paper(
            "Tengfei Wang and Jiaxin Xie and Wenxiu Sun and Qiong Yan and Qifeng Chen",
            "Dual-Camera Super-Resolution with Aligned Attention Modules",
            "ICCV",
            2021,
        ),
        licence="none stated (Tengfei-Wang/DCSR)",
        notes=(
            "Its tiles are the harness's, and are blended.",
            "The authors set no end to the training: `paper` stops after 100 of their epochs.",
        ),
    )
    part = "methods.dcsr.modules:DcsrPart"
    official = ("model_basic", "CameraFusion")
    sizes = ("width", "blocks")
    only_inference = ("sra", "sra_steps", "sra_lr", "full_resolution")

    width: Annotated[int, Field(ge=8, le=64, multiple_of=4)] = 64
    blocks: PositiveInt = 4
    perceptual: Perceptual = "vgg19"  # also starts the matcher
    warm_start: bool = False
    # This share of the training references is turned upside down, so that the network learns when not to copy.
    mismatched: Annotated[float, Field(ge=0, le=1)] = 0
    sra: bool = False
    sra_steps: PositiveFloat = 0.03  # as shares of train.steps and train.lr
    sra_lr: PositiveFloat = 1.0
    # One match for each 2x2 input pixels. By default it is on with `sra`, and for the official `model_SRA.pt`.
    full_resolution: bool | None = None

    def at_full_resolution(self) -> bool:
        if self.full_resolution is not None:
            return self.full_resolution
        return self.sra or self._has_adapted_weights()

    def _has_adapted_weights(self) -> bool:
        return any(file.name.startswith("model_SRA") for file in self._files())

    def effective(self) -> Self:
        resolved = super().effective().but(full_resolution=self.at_full_resolution())
        return resolved.but(trained_on=self.trained_on or "CameraFusion") if self._has_adapted_weights() else resolved

    def halo(self, scale: int) -> int:
        return 20

    def multiple(self, scale: int) -> int:
        return 2 if self.at_full_resolution() else 1

    def needs(self) -> tuple[str, ...]:
        return perceptual_needs(self.perceptual)

    def parts(self, scale: int) -> dict[str, PartSpec]:
        train = self.train.but(patch=self.train.patch + crop_margin(self.train.patch))
        first = self.but(train=train).spec(self.part, scale).but(tele="whole")
        if not self.sra:
            return {"network": first}
        adapted = first.but(
            implementation="methods.dcsr.modules:Adaptation",
            train=share_of(train, self.sra_steps).but(lr=self.train.lr * self.sra_lr),
            settings=first.settings.but(full_resolution=self.at_full_resolution()),
            weights=None,
            starts_from=("pretraining",),
            pairs="tele",
            needs=self.needs(),
        )
        return {"pretraining": first.but(inference=False), "network": adapted}

    def departures(self) -> list[str]:
        found = ["a reimplementation", "the harness's tiles", *super().departures()]
        if self.mismatched and not self.weights:
            found.append(f"{self.mismatched:.0%} of its training references mismatched")
        if self.sra or not self.weights:
            found += perceptual_departures(self.perceptual)
        if (self.sra or self._has_adapted_weights()) and not self.at_full_resolution():
            found.append("SRA outside the full-resolution mode")
        return found
