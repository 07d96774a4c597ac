from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from methods.facts import Facts, Paper, PartSpec
from methods.network import NetworkMethod, share_of

_FILES = {"sftmd": "SFTMD", "predictor": "Predictor", "corrector": "Corrector"}


class Ikc(NetworkMethod):
    """Predicts the blur's code and corrects it seven times. Given `weights` are the folder of its three files."""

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
            "The code is estimated on the middle 256 pixels, and the last round is kept.",
        ),
    )
    reads_input = False
    sizes = ("width", "blocks", "estimator_width")

    pairs: Literal["bicubic"] = "bicubic"
    width: Annotated[int, Field(ge=4)] = 64
    blocks: PositiveInt = 16
    estimator_width: PositiveInt = 64
    predictor_steps: PositiveFloat = 1.0  # as shares of train.steps
    corrector_steps: PositiveFloat = 1.0
    warm_start: bool = False

    def halo(self, scale: int) -> int:
        return 6 * self.blocks + 10

    def parts(self, scale: int) -> dict[str, PartSpec]:
        specs = {name: self.spec(f"methods.ikc.modules:{name.title()}Part", scale) for name in _FILES}
        if folder := specs["sftmd"].weights:
            return {name: spec.but(weights=folder / f"{_FILES[name]}_latest_G.pth") for name, spec in specs.items()}
        return specs | {
            "predictor": specs["predictor"].but(train=share_of(self.train, self.predictor_steps)),
            "corrector": specs["corrector"].but(
                train=share_of(self.train, self.corrector_steps), starts_from=("sftmd", "predictor")
            ),
        }
