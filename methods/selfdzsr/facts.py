from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from methods.dual_lens import DualLensMethod
from methods.facts import Facts, Paper, PartSpec
from methods.network import Perceptual, perceptual_departures, perceptual_needs, share_of

CENTRE_SIDE = 512  # The predictor runs for every tile, so it sees at most this many of the tele view's pixels a side.
FLOW_MARGIN = 8  # A crop is drawn with this many more input pixels on each side, for the flow to read.
_MATCHER_FILE = "Student_model_400.pth"


def _official_matcher(weights: Path, scale: int) -> Path:
    """It is beside the weights, or where the authors keep it: in a folder for each dataset, beside theirs."""
    beside, dataset = weights.with_name(_MATCHER_FILE), "camerafusion" if scale == 2 else "nikon"
    theirs = weights.absolute().parent.parent / f"{dataset}_pretrain_models" / _MATCHER_FILE
    return theirs if theirs.is_file() and not beside.is_file() else beside


class SelfDzsr(DualLensMethod):
    """Trained on other pairs without ground truth: their tele views are the targets."""

    facts = Facts(
        name="selfdzsr",
        title="SelfDZSR",
        implementation="methods.selfdzsr.modules:SelfDzsrZoomer",
        scales=(2, 4),
        citation=Paper(
            "Zhilu Zhang and Ruohao Wang and Hongzhi Zhang and Yunjin Chen and Wangmeng Zuo",
            "Self-Supervised Learning for Real-World Super-Resolution from Dual Zoomed Observations",
            "ECCV",
            2022,
        ),
        licence="none stated (cszhilu1998/SelfDZSR)",
        notes=(
            "Its tiles are the harness's, and are blended.",
            "Training crops are aligned by OpenCV's DIS flow in place of PWC-Net.",
        ),
    )
    part = "methods.selfdzsr.modules:SelfDzsrPart"
    sizes = ("width", "blocks")

    pairs: Literal["tele"] = "tele"
    width: Annotated[int, Field(ge=4, le=64)] = 64
    blocks: PositiveInt = 16
    matcher_width: Annotated[int, Field(ge=1, le=64)] = 64
    generator_steps: PositiveFloat = 1.0  # as a share of train.steps
    matcher_weights: Path | None = None  # By default it is the official file near `weights`, or else VGG-16.
    generator_weights: Path | None = None  # The official `KernelGen_model` takes the place of its first training.
    perceptual: Perceptual = "vgg19"
    warm_start: bool = False

    def halo(self, scale: int) -> int:
        return 16

    def multiple(self, scale: int) -> int:
        return 4

    def needs(self) -> tuple[str, ...]:
        return (*(() if self.matcher_weights else ("vgg16",)), *perceptual_needs(self.perceptual))

    def parts(self, scale: int) -> dict[str, PartSpec]:
        train = self.train.but(patch=self.train.patch + 2 * FLOW_MARGIN)
        network = self.but(train=train).spec(self.part, scale).but(tele=False)  # Its reference is cut from its target.
        helper, earlier = network.but(train=None, needs=(), inference=False), {}
        if matcher := self.matcher_weights or (network.weights and _official_matcher(network.weights, scale)):
            earlier["matcher"] = helper.but(implementation="methods.selfdzsr.modules:MatcherPart", weights=matcher)
        if not self.weights:
            first_training = share_of(train, self.generator_steps).but(lr=train.lr / 2)
            earlier["generator"] = helper.but(
                implementation="methods.selfdzsr.modules:GeneratorPart",
                train=None if self.generator_weights else first_training,
                weights=self.generator_weights,
            )
        return earlier | {"network": network.but(starts_from=tuple(earlier))}

    def refusal(self, scale: int) -> str:
        if self.weights and self.generator_weights:
            return "`generator_weights` is only for training, and `weights` are used as they are"
        return super().refusal(scale)

    def departures(self) -> list[str]:
        found = ["a reimplementation", "the harness's tiles", f"a centre pair of at most {CENTRE_SIDE} pixels a side"]
        if self.weights:
            return found
        found.append("training crops aligned by DIS flow")
        if not self.matcher_weights:
            found.append("ImageNet's VGG-16 as its matcher")
        return [*found, *super().departures(), *perceptual_departures(self.perceptual)]
