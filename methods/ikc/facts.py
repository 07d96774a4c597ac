from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from methods.facts import Facts, Paper, PartSpec
from methods.network import NetworkMethod, share_of
from methods.schedules import Constant

_FILES = {"sftmd": "SFTMD", "predictor": "Predictor", "corrector": "Corrector"}


class Ikc(NetworkMethod):
    """Predicts the blur's code and corrects it six times. Given `weights` are the folder of its three files."""

    facts = Facts(
        name="ikc",
        title="IKC",
        implementation="methods.ikc.modules:IkcZoomer",
        scales=(4,),
        citation=Paper(
            "Jinjin Gu and Hannan Lu and Wangmeng Zuo and Chao Dong",
            "Blind Super-Resolution with Iterative Kernel Correction",
            "CVPR",
            2019,
        ),
        licence="Apache-2.0 (yuanjunchai/IKC)",
        notes=(
            "The corrector takes one optimiser step for all seven rounds, not one for each.",
            "The corrector is trained after the predictor, not beside it.",
            "The code's axes are our own, so parts trained here cannot be mixed with released ones.",
        ),
    )
    reads_input = False
    sizes = ("width", "blocks", "estimator_width")
    only_inference = ("corrections", "code_side")

    pairs: Literal["bicubic"] = "bicubic"
    width: Annotated[int, Field(ge=4)] = 64
    blocks: PositiveInt = 16
    estimator_width: PositiveInt = 64
    predictor_steps: PositiveFloat = 0.01  # as shares of train.steps
    corrector_steps: PositiveFloat = 0.01
    warm_start: bool = False
    corrections: NonNegativeInt = 6
    code_side: Annotated[int, Field(ge=8)] | None = None  # The code is estimated on this much of the middle, or on all.

    def halo(self, scale: int) -> int:
        return 6 * self.blocks + 10

    def parts(self, scale: int) -> dict[str, PartSpec]:
        specs = {name: self.spec(f"methods.ikc.modules:{name.title()}Part", scale) for name in _FILES}
        if folder := specs["sftmd"].weights:
            return {name: spec.but(weights=folder / f"{_FILES[name]}_latest_G.pth") for name, spec in specs.items()}
        # The cosine is SFTMD's alone: the other two are published with a constant rate.
        train = self.train.but(schedule=Constant()) if self.train.schedule.kind == "cosine" else self.train
        return specs | {
            "predictor": specs["predictor"].but(train=share_of(train, self.predictor_steps)),
            "corrector": specs["corrector"].but(
                train=share_of(train, self.corrector_steps), starts_from=("sftmd", "predictor")
            ),
        }

    def departures(self) -> list[str]:
        found = super().departures()
        if not self.weights:
            found.append("the corrector trained after the predictor, with one step for all its rounds")
        if self.corrections != 6:
            found.append(f"{self.corrections} corrections, not 6")
        if self.code_side:
            found.append(f"the code estimated on the middle {self.code_side} pixels")
        return found
