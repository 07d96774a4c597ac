from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from methods.facts import Contract, Facts, Method, Paper
from methods.network import size_of
from zoomkit.settings import Domain, Settings


class KernelSearch(Settings):
    """KernelGAN's settings. The defaults are the published ones."""

    width: PositiveInt = 64
    steps: PositiveInt = 3000
    lr: PositiveFloat = 2e-4
    warm_start: bool = False  # The generator starts larger, and is drawn toward each colour's own bicubic reduction.

    def departures(self) -> list[str]:
        found = []
        if self.but(warm_start=False) != KernelSearch():
            found.append(f"a KernelGAN of width {self.width} and {self.steps} steps at rate {self.lr:g}")
        if self.warm_start:
            found.append("KernelGAN's search warm-started toward bicubic")
        return found


class Zssr(Method):
    """A small network trained on the very image that it enlarges, assuming a bicubic kernel."""

    facts = Facts(
        name="zssr",
        title="ZSSR",
        implementation="methods.zssr.modules:ZssrZoomer",
        citation=Paper(
            "Assaf Shocher and Nadav Cohen and Michal Irani",
            "“Zero-Shot” Super-Resolution Using Deep Internal Learning",
            "CVPR",
            2018,
        ),
        licence="non-commercial (assafshocher/ZSSR)",
        notes=("It goes to the scale in one step, not gradually.",),
    )

    width: PositiveInt = 64
    layers: Annotated[int, Field(ge=2)] = 8
    steps: PositiveInt = 3000
    crop: Annotated[int, Field(ge=8)] = 128
    lr: PositiveFloat = 1e-3
    real: bool = False  # the published settings for real, noisy images

    def contract(self, scale: int, data: Domain) -> Contract:
        return Contract("rgb", "rgb", halo=16, tiling="blended")

    def fits_each_image(self) -> bool:
        return True

    def size(self) -> str:
        return size_of(self, ("width", "layers"))

    def departures(self) -> list[str]:
        return (
            []
            if (self.steps, self.crop, self.lr) == (3000, 128, 1e-3)
            else [f"at most {self.steps} steps on {self.crop}-pixel crops at rate {self.lr:g} for each image"]
        )


class KernelGan(Zssr):
    """ZSSR with the kernel that KernelGAN estimates from the same image."""

    facts = Facts(
        name="kernelgan",
        title="KernelGAN + ZSSR",
        implementation=Zssr.facts.implementation,
        scales=(2, 4, 8),
        citation=Paper(
            "Sefi Bell-Kligler and Assaf Shocher and Michal Irani",
            "Blind Super-Resolution Kernel Estimation Using an Internal-GAN",
            "NeurIPS",
            2019,
        ),
        licence="non-commercial (sefibk/KernelGAN)",
        notes=("The authors have no x8: here it follows x4 as x4 follows x2.",),
    )

    search: KernelSearch = KernelSearch()
    gradual: bool = True  # Each doubling is trained in turn, and its result joins the training images.

    def departures(self) -> list[str]:
        found = super().departures() + self.search.departures()
        return found if self.gradual else [*found, "larger scales trained without x2 first"]
