from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from methods.checkpoint.facts import Spandrel
from methods.facts import Facts, Paper, PartSpec
from methods.losses.facts import Loss
from methods.network import NetworkMethod, Perceptual, perceptual_departures, perceptual_needs, share_of


class Esrgan(NetworkMethod):
    """Dense residual blocks, trained on L1 and then adversarially. The generator is spandrel's."""

    facts = Facts(
        name="esrgan",
        title="ESRGAN",
        scales=(4,),
        citation=Paper(
            "Xintao Wang and Ke Yu and Shixiang Wu and Jinjin Gu and Yihao Liu and Chao Dong and Yu Qiao and Chen"
            " Change Loy",
            "ESRGAN: Enhanced Super-Resolution Generative Adversarial Networks",
            "ECCV Workshops",
            2018,
        ),
        licence="Apache-2.0 (xinntao/ESRGAN)",
        notes=("The recipe is BasicSR's.",),
    )
    part = "methods.esrgan.modules:Pretraining"
    tiling = "blended"
    sizes = ("width", "blocks", "critic_width")

    pairs: Literal["dataset", "bicubic"] = "bicubic"
    width: Annotated[int, Field(ge=4)] = 64
    blocks: PositiveInt = 23
    critic_width: PositiveInt = 64
    adversarial_steps: PositiveFloat = 1.0  # as a share of train.steps
    adversarial_lr: PositiveFloat = 1e-4
    pixel_weight: NonNegativeFloat = 0.01
    perceptual: Perceptual = "vgg19"
    warm_start: bool = False

    def halo(self, scale: int) -> int:
        return 32

    def adversarial_loss(self) -> Loss:
        """Returns the loss of its second stage."""
        features = 0 if self.perceptual == "none" else {"network": self.perceptual, "layers": "conv5_4"}
        gan = {"weight": 0.005, "kind": "relativistic", "critic": "vgg", "width": self.critic_width}
        return Loss.model_validate({"l1": self.pixel_weight, "perceptual": features, "gan": gan})

    def training_code(self) -> tuple[str, ...]:
        return self.adversarial_loss().implementations()

    def parts(self, scale: int) -> dict[str, PartSpec]:
        if self.weights:
            return {"network": self.spec(Spandrel.part, scale)}
        later = ("critic_width", "adversarial_steps", "adversarial_lr", "pixel_weight", "perceptual")
        second = self.spec("methods.esrgan.modules:Adversarial", scale).but(
            train=share_of(self.train, self.adversarial_steps).but(lr=self.adversarial_lr),
            starts_from=("pretraining",),
            needs=perceptual_needs(self.perceptual),
        )
        return {"pretraining": self._reset(*later).spec(self.part, scale).but(inference=False), "network": second}

    def departures(self) -> list[str]:
        if self.weights:
            return []
        found = super().departures() + perceptual_departures(self.perceptual)
        if self.pixel_weight != 0.01:
            found.append(f"L1 weighted {self.pixel_weight:g}, not 0.01")
        return found
