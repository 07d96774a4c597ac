from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PositiveFloat, model_validator

from methods.facts import Facts, Paper
from methods.network import perceptual_needs
from methods.zoom_learn_zoom.facts import RawResNetMethod


class RawToSrgb(RawResNetMethod):
    """Zoom-learn-Zoom's network, trained on targets that a colour mapping and optical flow align to the input."""

    facts = Facts(
        name="raw-to-srgb",
        title="RAW-to-sRGB",
        implementation="methods.raw_to_srgb.modules:RawToSrgbZoomer",
        scales=(2, 4, 8),
        citation=Paper(
            "Zhilu Zhang and Haolin Wang and Ming Liu and Ruohao Wang and Jiawei Zhang and Wangmeng Zuo",
            "Learning RAW-to-sRGB Mappings with Inaccurately Aligned Supervision",
            "ICCV",
            2021,
        ),
        licence="non-commercial (cszhilu1998/RAW-to-sRGB)",
        notes=(
            "The pixel loss is weighted by confidence, which is not warped with the target.",
            "The flow is OpenCV's DIS, not PWC-Net.",
            "It is trained at its scale directly, not at x1 and x2 first.",
            "Weights trained here are balanced by the camera's own gains, not by those relative to daylight.",
            "The test target is never warped toward its output, as its own test does.",
            "Given weights are matched by order and shape within each stage.",
        ),
    )
    part = "methods.raw_to_srgb.modules:RawToSrgbPart"
    official = ("SRResNet_model_", "SR-RAW")
    only_inference = ("daylight",)

    mapping_width: Annotated[int, Field(ge=2)] = 64
    # The camera's daylight balance, which given weights need: R, G and B, or any of its RAW files.
    daylight: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | Path | None = None

    @model_validator(mode="after")
    def _daylight_is_for_given_weights(self) -> Self:
        if self.daylight and not self.weights:
            raise ValueError("`daylight` is for the authors' weights: give `weights`, or leave it out.")
        return self

    def refusal(self, scale: int) -> str:
        if self.weights and not self.daylight:
            return "the authors' weights need the camera's daylight balance: set `daylight` to one of its RAW files"
        return super().refusal(scale)

    def needs(self) -> tuple[str, ...]:
        return perceptual_needs(self.perceptual)

    def departures(self) -> list[str]:
        found = super().departures()
        return found if self.weights else [*found, "DIS flow in place of PWC-Net", "no stages at x1 and x2 first"]
