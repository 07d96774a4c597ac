from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from methods.facts import Facts, Paper
from methods.network import NetworkMethod, Perceptual, perceptual_departures, perceptual_needs


class RawToSrgb(NetworkMethod):
    """Zoom-learn-Zoom's network, trained on targets that a colour mapping and optical flow align to the input."""

    facts = Facts(
        name="raw-to-srgb",
        title="RAW-to-sRGB",
        implementation="methods.zoom_learn_zoom.modules:RawResNetZoomer",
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
            "The test target is never warped toward its output, as its own test does.",
            "Given weights are matched by order and shape within each stage.",
        ),
    )
    part = "methods.raw_to_srgb.modules:RawToSrgbPart"
    domains = ("raw", "rgb")
    official = ("SRResNet_model_", "SR-RAW")
    sizes = ("width", "blocks", "up_width")

    pairs: Literal["dataset"] = "dataset"
    width: Annotated[int, Field(ge=12)] = 64
    blocks: PositiveInt = 16
    up_width: Annotated[int, Field(ge=3)] = 256
    perceptual: Perceptual = "vgg19"
    warm_start: bool = False
    mapping_width: Annotated[int, Field(ge=2)] = 64

    def halo(self, scale: int) -> int:
        return 3 * self.blocks + 10

    def needs(self) -> tuple[str, ...]:
        return perceptual_needs(self.perceptual)

    def departures(self) -> list[str]:
        return (
            []
            if self.weights
            else [*super().departures(), "DIS flow in place of PWC-Net", *perceptual_departures(self.perceptual)]
        )
