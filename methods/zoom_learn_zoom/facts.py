from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from methods.facts import Facts, Paper, PartSpec
from methods.network import NetworkMethod, Perceptual, perceptual_departures, perceptual_needs, share_of


class RawResNetMethod(NetworkMethod):
    """The settings of the network that Zoom-learn-Zoom and RAW-to-sRGB share."""

    domains = ("raw", "rgb")
    sizes = ("width", "blocks", "up_width")

    pairs: Literal["dataset"] = "dataset"
    width: Annotated[int, Field(ge=12)] = 64
    blocks: PositiveInt = 16
    up_width: Annotated[int, Field(ge=3)] = 256
    perceptual: Perceptual = "vgg19"
    warm_start: bool = False
    isp_skip: bool = False  # Its output is added to bicubic after the ISP, so that it need not learn the ISP.

    def halo(self, scale: int) -> int:
        return 3 * self.blocks + 10

    def departures(self) -> list[str]:
        found = ["its output added to bicubic after the ISP"] if self.isp_skip else super().departures()
        if not self.weights:
            found += ["the camera's own gains, not those relative to daylight", *perceptual_departures(self.perceptual)]
        return found


class ZoomLearnZoom(RawResNetMethod):
    """RAW to sRGB, trained with the contextual bilateral loss, which tolerates misalignment."""

    facts = Facts(
        name="zoom-learn-zoom",
        title="Zoom-learn-Zoom",
        implementation="methods.zoom_learn_zoom.modules:RawResNetZoomer",
        scales=(2, 4, 8),
        citation=Paper(
            "Xuaner Zhang and Qifeng Chen and Ren Ng and Vladlen Koltun", "Zoom to Learn, Learn to Zoom", "CVPR", 2019
        ),
        licence="none stated (ceciliavision/zoom-learn-zoom)",
        notes=(
            "The official weights are for TensorFlow 1, and cannot be loaded.",
            "CoBi follows a stage on L1, without which users of the official code report that it does not converge.",
            "Its VGG has torchvision's weights, and no search over translations precedes the loss.",
            "The output is balanced by the camera's own gains, not by those relative to daylight.",
        ),
    )
    part = "methods.zoom_learn_zoom.modules:Pretraining"

    cobi_steps: PositiveFloat = 1.0  # as a share of train.steps
    cobi_lr: PositiveFloat = 1e-4
    positions: PositiveInt = 63  # CoBi compares this many squared
    margin: NonNegativeInt = 4  # The loss leaves out this many samples of the planes on each side of a crop.

    def parts(self, scale: int) -> dict[str, PartSpec]:
        if self.weights:
            return super().parts(scale)
        first = self._reset("perceptual", "cobi_steps", "cobi_lr", "positions").spec(self.part, scale)
        second = self.spec("methods.zoom_learn_zoom.modules:Contextual", scale).but(
            train=share_of(self.train, self.cobi_steps).but(lr=self.cobi_lr),
            starts_from=("pretraining",),
            needs=perceptual_needs(self.perceptual),
        )
        return {"pretraining": first.but(inference=False), "network": second}

    def departures(self) -> list[str]:
        found = super().departures()
        if self.weights:
            return found
        found.append("an L1 stage before CoBi, and no search over translations")
        if self.positions != 63:
            found.append(f"CoBi at {self.positions**2} positions")
        if self.margin != 4:
            found.append(f"a margin of {self.margin} around training crops, not 4")
        return found
